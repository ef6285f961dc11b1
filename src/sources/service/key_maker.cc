#include "src/sources/service/key_maker.h"

#include <algorithm>
#include <set>

#include "src/base/errors.h"
#include "src/base/text.h"

namespace p11bench::service {
namespace {

// How far a service's reads may lag behind its writes, as a standby's do.
constexpr Nanos kLongestLag = 3 * kSecond;

// Repeats `is_there`, ever more slowly, for that long.
void AwaitKey(absl::FunctionRef<bool()> is_there) {
  const Nanos start = MonotonicNow();
  while (!is_there() && MonotonicNow() - start < kLongestLag)
    SleepFor(kMillisecond + (MonotonicNow() - start) / 2);
}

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
    key.is_new = false;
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

Outcome KeyMakingSource::NewKey(const char* call, RemoteKey& key,
                                absl::FunctionRef<Outcome()> create) {
  if (account_.has_stuck_key())
    return Fault(call, Meaning::kUnsupported,
                 "a key that this run made could not be removed, so it makes "
                 "no more; name an existing one with the option key");
  key = {.name = absl::StrCat(tag_, account_.Ask(group_)), .is_new = true};
  const Outcome made = create();
  if (made.ok()) {
    account_.Made(group_, /*stored=*/true);
    return made;
  }
  key.name.clear();
  // Without a clear answer it may exist, so the call stays open.
  const Meaning meaning = MeaningOf(made).value_or(Meaning::kUnreadable);
  if (meaning != Meaning::kUnanswered && meaning != Meaning::kUnreadable)
    account_.NotMade(group_,
                     meaning == Meaning::kError || meaning == Meaning::kPassing
                         ? KeyAccount::Trace::kPerhapsKey
                         : KeyAccount::Trace::kNothing);
  return made;
}

absl::Status KeyMakingSource::OnceVisible(absl::FunctionRef<Outcome()> read) {
  absl::Status status;
  AwaitKey([&] {
    Outcome outcome;
    status = Retried([&] { return outcome = read(); });
    return MeaningOf(outcome) != Meaning::kNotFound;
  });
  return status;
}

void KeyMakingSource::NoteDestroyed(RemoteKey& key) {
  key.name.clear();
  account_.Destroyed(group_);
}

Outcome KeyMakingSource::DestroyForGood(Connection& line, const RemoteKey& key,
                                        bool confirms, Presence& found) {
  Outcome outcome;
  bool was_seen = false;  // A try whose reply was lost may have destroyed it.
  const auto destroy = [&](Presence& presence) {
    Retried([&] {
      outcome = DestroyKey(line, key, presence);
      was_seen |= presence == Presence::kOurs;
      return outcome;
    }).IgnoreError();
    return outcome;
  };
  AwaitKey([&] {
    return !destroy(found).ok() || found != Presence::kGone || !key.is_new ||
           was_seen;
  });
  if (was_seen && found == Presence::kGone) found = Presence::kOurs;
  RETURN_IF_FAILED(outcome);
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
    account_.Stuck(std::exchange(key.name, ""), reason.message(),
                   /*is_withheld=*/absl::IsUnimplemented(reason));
    return outcome;
  }
  key.name.clear();
  if (found == Presence::kRenamed) {
    account_.LostMark(group_,
                      Scrubbed(key.id.empty() ? key.public_id : key.id));
    return Fault("destroying a key", Meaning::kError,
                 "the service does not show the name that the key was given");
  }
  if (found == Presence::kGone && key.is_new) {
    account_.NeverSeen(group_);
    account_.SetFirstReason(
        "the service reported a new key, and then did not find it");
    return Fault("destroying a key", Meaning::kError,
                 "the service does not find a key that it has just made");
  }
  account_.Destroyed(group_);
  return {};
}

// A listing and a read can each lag behind the other, so a key is gone only
// when both say so.
absl::StatusOr<bool> KeyMakingSource::DestroyListed(const RemoteKey& key) {
  Presence found = Presence::kGone;
  const auto attempt = [&]() -> absl::StatusOr<bool> {
    RETURN_IF_ERROR(
        Explain(DestroyForGood(connection(), key, /*confirms=*/true, found)));
    if (found != Presence::kGone) return true;
    ASSIGN_OR_RETURN(const MarkedKeys marked, ListMarked());
    return std::ranges::none_of(marked.keys, [&](const RemoteKey& each) {
      return each.name == key.name && each.id == key.id;
    });
  };
  absl::StatusOr<bool> is_settled;
  AwaitKey([&] { return (is_settled = attempt()).value_or(true); });
  RETURN_IF_ERROR(is_settled.status());
  if (!*is_settled)
    return Failure("the service lists a key, and does not find it");
  return found == Presence::kOurs;
}

absl::StatusOr<Listing> KeyMakingSource::ListKeys() {
  ASSIGN_OR_RETURN(const MarkedKeys marked, ListMarked());
  Listing listing{.keys = {},
                  .unreadable = marked.unreadable,
                  .may_be_cut = marked.may_be_cut};
  for (const RemoteKey& key : marked.keys)
    listing.keys.push_back({{key.name}, MarkIn(key.name), true, [this, key] {
                              return DestroyListed(key);
                            }});
  return listing;
}

absl::Status KeyMakingSource::RemoveOwnKeys() {
  const Balance balance = account_.Summarize(tag_);
  return balance.needs_search || balance.late > 0
             ? RemoveTaggedKeys([this] { return ListKeys(); }, tag_, account_)
             : absl::OkStatus();
}

StoredKeys KeyMakingSource::HandOverKeys() {
  StoredKeys stored;
  for (const auto& [kind, keys] : keys_) {
    for (const RemoteKey& key : *keys)
      stored.push_back(openssl::WithKnownKey(
          {kind,
           {{"name", key.name}, {"id", key.id}, {"public", key.public_id}},
           {.variant = {}, .fallbacks = key.fallbacks}},
          key.known));
  }
  return stored;
}

absl::Status KeyMakingSource::AdoptKeys(const StoredKeys& stored) {
  ASSIGN_OR_RETURN(const MarkedKeys marked, ListMarked());
  std::set<std::pair<std::string, std::string>> present;
  for (const RemoteKey& key : marked.keys)
    present.emplace(MarkIn(key.name), key.id);
  for (const StoredKey& each : stored) {
    RemoteKey key{.name = each.address.at("name"),
                  .id = each.address.at("id"),
                  .public_id = each.address.at("public"),
                  .known = openssl::KnownKeyOf(each),
                  .fallbacks = each.method.fallbacks};
    // A service that has lost some starts afresh. Where the listing cannot
    // tell, each key's first use will.
    if (!marked.may_be_cut &&
        !present.contains(
            {key.name, key.id.empty() ? key.public_id : key.id})) {
      keys_.clear();
      return RemoveOwnKeys();
    }
    std::shared_ptr<RemoteKeys>& keys = keys_[each.purpose];
    if (keys == nullptr) keys = std::make_shared<RemoteKeys>();
    keys->push_back(std::move(key));
  }
  return absl::OkStatus();
}

// What cannot be removed is in the account, and no failure of this call.
absl::Status KeyMakingSource::Close() {
  SchemeSource::Expect({});
  if (hands_over_ || !is_logged_in()) return absl::OkStatus();
  is_out_of_reach_ = false;
  for (const auto& [kind, keys] : keys_) Shrink(*keys, 0);
  if (!is_out_of_reach_) RemoveOwnKeys().IgnoreError();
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
