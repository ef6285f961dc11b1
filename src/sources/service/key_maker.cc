#include "src/sources/service/key_maker.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "src/base/errors.h"
#include "src/base/text.h"
#include "src/sources/run_tag.h"

namespace p11bench::service {
namespace {

// A pair's public half and a renamed key add letters to the mark.
std::string MarkIn(const std::string& name) {
  return name.substr(0, name.find_last_of("0123456789") + 1);
}

}  // namespace

std::string KeyMakingSource::KindOf(const Task& task) const {
  if (!task.parameter_set.empty()) return task.parameter_set;
  return absl::StrCat(task.key_bits >= 2048 ? "RSA-" : "AES-", task.key_bits);
}

absl::StatusOr<std::shared_ptr<const RemoteKeys>> KeyMakingSource::KeysFor(
    const Task& task) {
  if (existing_) {
    const std::string wanted = KeyMakingSource::KindOf(task);
    if (existing_kind_ != wanted)
      return Unsupported("it needs a key of type ", wanted,
                         ", and the existing one is ", existing_kind_);
    return std::make_shared<const RemoteKeys>(1, *existing_);
  }
  std::shared_ptr<RemoteKeys>& keys = keys_[KindOf(task)];
  if (keys == nullptr) keys = std::make_shared<RemoteKeys>();
  if (keys->empty()) RETURN_IF_ERROR(AddKey(task, *keys));
  return keys;
}

absl::StatusOr<Scheme> KeyMakingSource::BuildScheme(const Task& task) {
  ASSIGN_OR_RETURN(Scheme scheme, BuildOnKeys(task));
  RETURN_IF_ERROR(CheckAuthenticates(task, scheme));
  if (!existing_)
    scheme.add_key = [this, task](size_t index) {
      RemoteKeys& keys = *keys_.at(KindOf(task));
      return index < keys.size() ? absl::OkStatus() : AddKey(task, keys);
    };
  return scheme;
}

absl::Status KeyMakingSource::CheckKeysCanGo() {
  if (existing_)
    return Unsupported("it makes keys, and the source names an existing one");
  if (keys_can_go_) return *keys_can_go_;
  RemoteKey trial;
  absl::Status status = MakeTrialKey(trial);
  if (const absl::Status gone = Explain(Discard(connection(), trial));
      !gone.ok())
    status = absl::IsAborted(gone)
                 ? gone
                 : Unsupported(
                       "a key that this run made could not be removed, so it "
                       "makes no more (",
                       gone, "); name an existing one with the option key");
  if (status.ok() || absl::IsUnimplemented(status)) keys_can_go_ = status;
  return status;
}

absl::Status KeyMakingSource::AddKey(const Task& task, RemoteKeys& keys) {
  RETURN_IF_ERROR(CheckKeysCanGo());
  RemoteKey key;
  absl::Status status = MakeKey(task, key);
  if (status.ok() && key.known) status = CheckKeySize(task, *key.known);
  const auto knowledge = [](const RemoteKey& each) {
    return each.known ? 1 + int{each.known->has_private} : 0;
  };
  if (status.ok() && !keys.empty() && knowledge(key) < knowledge(keys.front()))
    status = Failure(
        "the service made a later key in another way than the first, so it "
        "cannot be checked alike");
  if (status.ok()) {
    keys.push_back(std::move(key));
  } else {
    (void)Discard(connection(), key);
  }
  return status;
}

void KeyMakingSource::Expect(std::span<const Task> tasks) {
  is_out_of_reach_ = false;
  SchemeSource::Expect(tasks);
  // Many keys last only while cases need them.
  for (const auto& [kind, keys] : keys_) {
    int64_t needed = 1;
    for (const Task& task : tasks) {
      if (KindOf(task) == kind) needed = std::max(needed, task.keys);
    }
    Shrink(*keys, needed);
  }
}

void KeyMakingSource::Shrink(RemoteKeys& keys, size_t size) {
  for (Nanos told_at = MonotonicNow(); keys.size() > size; keys.pop_back()) {
    if (MonotonicNow() - told_at > kSecond / 4) {
      told_at = MonotonicNow();
      on_progress(
          absl::StrCat("removing keys, ", keys.size() - size, " to go"));
    }
    (void)Discard(connection(), keys.back());
  }
}

Outcome KeyMakingSource::DestroyForGood(Connection& line, const RemoteKey& key,
                                        bool confirms, Presence& found) {
  Outcome outcome;
  const auto destroy = [&](Presence& presence) {
    Retried([&] {
      return outcome = DestroyKey(line, key, presence);
    }).IgnoreError();
    return outcome;
  };
  RETURN_IF_FAILED(destroy(found));
  if (!confirms || found != Presence::kOurs) return {};
  Presence after = Presence::kGone;
  // A server may refuse to speak of a key that is gone.
  if (!destroy(after).ok() &&
      (after == Presence::kOurs || MeaningOf(outcome) != Meaning::kUnsupported))
    return outcome;
  return after != Presence::kOurs
             ? Outcome{}
             : Fault("destroying a key", Meaning::kError,
                     "the service reported success, and still has it");
}

Outcome KeyMakingSource::Discard(Connection& line, RemoteKey& key,
                                 bool confirms) {
  if (key.name.empty()) return {};
  Presence found = Presence::kGone;
  const Outcome outcome = is_out_of_reach_
                              ? Fault("destroying a key", Meaning::kLost,
                                      "the service is out of reach")
                              : DestroyForGood(line, key, confirms, found);
  if (!outcome.ok()) {
    const absl::Status reason = Explain(outcome);
    if (absl::IsAborted(reason) || absl::IsUnavailable(reason))
      is_out_of_reach_ = true;
    ledger_.NoteStuck(key, reason);
    return outcome;
  }
  if (found == Presence::kRenamed) {
    ledger_.NoteUnmarked(key);
    return Fault("destroying a key", Meaning::kError,
                 "the service does not show the name that the key was given");
  }
  ledger_.NoteDestroyed(key);
  return {};
}

absl::Status KeyMakingSource::RemoveOwnObjects() {
  if (!ledger_.NeedsSweep()) return absl::OkStatus();
  const absl::StatusOr<Listing> listed = ListKeys();
  if (!listed.ok()) {
    ledger_.NoteReason(listed.status().message());
    return listed.status();
  }
  std::set<std::string> found;
  std::set<std::string> remaining;
  absl::Status trouble;
  for (const RemoteKey& key : listed->keys) {
    if (!key.name.starts_with(ledger_.tag())) continue;
    found.insert(MarkIn(key.name));
    Presence presence = Presence::kGone;
    const absl::Status gone =
        absl::IsAborted(trouble)
            ? trouble
            : Explain(DestroyForGood(connection(), key, /*confirms=*/true,
                                     presence));
    if (gone.ok()) continue;
    remaining.insert(MarkIn(key.name));
    trouble = gone;
  }
  ledger_.NoteSweep(std::ssize(found), std::ssize(remaining),
                    listed->unreadable);
  if (!trouble.ok()) ledger_.NoteReason(trouble.message());
  return trouble;
}

absl::StatusOr<Leftovers> KeyMakingSource::RemoveLeftovers(
    bool all_hosts, const std::vector<std::string>& tags) {
  ASSIGN_OR_RETURN(const Listing listed, ListKeys());
  Leftovers leftovers;
  for (const RemoteKey& key : listed.keys) {
    const LabelOwner owner = OwnerOf(key.name);
    if (owner == LabelOwner::kNotOurs ||
        (!tags.empty() &&
         std::ranges::none_of(tags, [&](const std::string& tag) {
           return key.name.starts_with(tag);
         })))
      continue;
    if (owner == LabelOwner::kRunning) {
      ++leftovers.in_use;
    } else if (owner == LabelOwner::kOtherMachine && !all_hosts) {
      ++leftovers.other_hosts;
    } else {
      Presence found = Presence::kGone;
      RETURN_IF_ERROR(Annotate(
          Explain(DestroyForGood(connection(), key, /*confirms=*/true, found)),
          absl::StrCat("after removing ", Counted(leftovers.removed, "object"),
                       ", ", key.name)));
      leftovers.removed += found == Presence::kOurs ? 1 : 0;
    }
  }
  return leftovers;
}

absl::Status KeyMakingSource::AdoptKeys(const std::string& text) {
  ASSIGN_OR_RETURN(KeysByKind adopted, DecodeKeys(text));
  ASSIGN_OR_RETURN(const Listing listed, ListKeys());
  std::set<std::tuple<std::string, std::string>> present;
  for (const RemoteKey& key : listed.keys)
    present.emplace(MarkIn(key.name), key.id);
  // A service that has lost some starts afresh.
  for (const auto& [kind, keys] : adopted) {
    for (const RemoteKey& key : *keys) {
      if (!present.contains(
              {key.name, key.id.empty() ? key.public_id : key.id}))
        return RemoveOwnObjects();
    }
  }
  keys_ = std::move(adopted);
  return absl::OkStatus();
}

// What cannot be removed is in the account, and no failure of this call.
absl::Status KeyMakingSource::Close() {
  SchemeSource::Expect({});
  if (hands_over_ || !is_logged_in()) return absl::OkStatus();
  is_out_of_reach_ = false;
  for (const auto& [kind, keys] : keys_) Shrink(*keys, 0);
  if (!is_out_of_reach_) RemoveOwnObjects().IgnoreError();
  return absl::OkStatus();
}

absl::Status CheckKeySize(const Task& task, const openssl::Key& key) {
  const bool is_pair = task.key_bits >= 2048 || !task.parameter_set.empty();
  if (is_pair && key.pair == nullptr)
    return WrongBytes("OpenSSL cannot read a key that the service gave");
  const int bits = is_pair ? EVP_PKEY_get_bits(key.pair.get())
                           : static_cast<int>(8 * key.secret.size());
  return bits == task.key_bits || task.parameter_set == "Ed25519"
             ? absl::OkStatus()
             : WrongBytes("a new key has the wrong size");
}

}  // namespace p11bench::service
