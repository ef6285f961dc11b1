#include "src/sources/pkcs11/sweep.h"

#include <algorithm>
#include <functional>
#include <set>

#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/base/text.h"
#include "src/sources/pkcs11/census.h"
#include "src/sources/pkcs11/owned_object.h"
#include "src/sources/run_tag.h"

namespace p11bench::pkcs11 {
namespace {

using Pile = ObjectAccount::Pile;

struct Swept {
  int objects = 0;
  std::set<std::string> found, stuck;  // By name, which a pair's halves share.
  absl::Status first_failure;
  int64_t foreign_stored = 0;  // Token objects that no p11bench has marked.
  int64_t nameless = 0;
};

LabelOwner OwnerOf(const Marks& marks) {
  const LabelOwner by_label = p11bench::OwnerOf(marks.label);
  return by_label != LabelOwner::kNotOurs ? by_label
                                          : p11bench::OwnerOf(marks.id);
}

absl::StatusOr<std::vector<CK_OBJECT_HANDLE>> ListObjects(Session& session) {
  absl::StatusOr<std::vector<CK_OBJECT_HANDLE>> all = session.FindAll({});
  if (!absl::IsUnimplemented(all.status())) return all;
  std::vector<CK_OBJECT_HANDLE> keys;
  for (const CK_OBJECT_CLASS key_class :
       {CKO_SECRET_KEY, CKO_PRIVATE_KEY, CKO_PUBLIC_KEY}) {
    ASSIGN_OR_RETURN(
        const std::vector<CK_OBJECT_HANDLE> some,
        session.FindAll(Attributes().Number(CKA_CLASS, key_class)));
    keys.insert(keys.end(), some.begin(), some.end());
  }
  return keys;
}

absl::Status Remove(Session& session, CK_OBJECT_HANDLE object,
                    const Marks& listed, Swept& swept) {
  // Its handle may have gone to another object since it was listed.
  Marks marks;
  Outcome outcome = ReadMarks(session, object, marks);
  if (IsGone(outcome.code) || (outcome.ok() && marks != listed))
    return absl::OkStatus();
  if (outcome.ok()) outcome = OwnedObject::DestroyFound(session, object, marks);
  absl::Status status = outcome.is_wrong()
                            ? Failure("a destroyed key is still there")
                            : session.Explain(outcome);
  if (absl::IsAborted(status)) return status;
  // One key that will not go is no reason to leave the others.
  swept.first_failure.Update(status);
  swept.objects += status.ok() ? 1 : 0;
  if (!status.ok() && listed.on_token != false)
    swept.stuck.insert(listed.Name());
  return absl::OkStatus();
}

absl::StatusOr<Swept> Sweep(Token& token,
                            const std::function<bool(const Marks&)>& doomed) {
  Session& session = token.session();
  ASSIGN_OR_RETURN(const std::vector<CK_OBJECT_HANDLE> objects,
                   ListObjects(session));
  Swept swept;
  std::vector<std::pair<CK_OBJECT_HANDLE, Marks>> listed;
  for (const CK_OBJECT_HANDLE object : objects) {
    Marks marks;
    const Outcome read = ReadMarks(session, object, marks);
    if (IsGone(read.code)) continue;
    if (!read.ok() && !IsUnreadable(read)) return session.Explain(read);
    if (read.ok() && doomed(marks)) {
      if (marks.on_token != false) swept.found.insert(marks.Name());
      listed.emplace_back(object, std::move(marks));
    } else if (OwnerOf(marks) == LabelOwner::kNotOurs) {
      swept.foreign_stored += marks.on_token == true ? 1 : 0;
      swept.nameless += marks.nameless() ? 1 : 0;
    }
  }
  // Public halves go last, since some modules store a pair as one object.
  std::stable_partition(listed.begin(), listed.end(), [](const auto& each) {
    return each.second.object_class != CKO_PUBLIC_KEY;
  });
  for (const auto& [object, marks] : listed)
    RETURN_IF_ERROR(Remove(session, object, marks, swept));
  // Without its login a runner sees no private key, and would call this clean.
  RETURN_IF_ERROR(token.CheckLoggedIn());
  return swept;
}

// Objects that bear no mark of ours are never destroyed, only counted.
int64_t Unexplained(const ObjectAccount& account, const Swept& swept) {
  const int64_t failed = account.failed_swept;
  const int64_t calls =
      failed + account.refused_swept + account.Stored(&Pile::late);
  if (!account.has_census) {
    // Where the token was never seen to store a key, these are the user's.
    const bool stores = account.made > 0 || account.piles.back().failed > 0;
    return stores ? std::min(failed, swept.nameless + swept.foreign_stored) : 0;
  }
  int64_t grown = swept.nameless - account.census_nameless;
  if (failed > 0)
    grown = std::max(grown, swept.foreign_stored - account.census_stored);
  return std::clamp<int64_t>(grown - account.unmarked, 0, 2 * calls);
}

}  // namespace

absl::Status SweepOwnKeys(Token& token, bool thorough) {
  Inventory& inventory = token.inventory();
  ObjectAccount& account = inventory.account;
  const Balance balance = account.Summarize(inventory.tag);
  // A count shows cheaply whether a destroyed key is still there. A sweep reads
  // every object of what may be a full token.
  if (!balance.needs_sweep && balance.late == 0 &&
      !(thorough && balance.may_have_kept_session_keys) &&
      (balance.made == 0 ||
       (account.has_census &&
        CountStored(token.session()) == account.census_stored)))
    return absl::OkStatus();
  ASSIGN_OR_RETURN(const Swept swept, Sweep(token, [&](const Marks& marks) {
                     return marks.StartWith(inventory.tag);
                   }));
  account.Settle(std::ssize(swept.found), std::ssize(swept.stuck));
  account.refused_swept = account.Stored(&Pile::refused);
  account.failed_swept = inventory.failed_before;
  account.unexplained = Unexplained(account, swept);
  if (account.unmarked == 0) account.names.Clear();
  for (const std::string& name : swept.stuck) account.names.Add(name + "\n");
  if (swept.stuck.empty()) return absl::OkStatus();
  account.reason.Clear();
  account.reason.Add(swept.first_failure.message());
  return absl::OkStatus();
}

absl::StatusOr<Leftovers> SweepLeftovers(Token& token, bool all_hosts,
                                         const std::vector<std::string>& tags) {
  Leftovers leftovers;
  ASSIGN_OR_RETURN(
      const Swept swept, Sweep(token, [&](const Marks& marks) {
        if (!tags.empty() && std::ranges::none_of(tags, [&](const auto& tag) {
              return marks.StartWith(tag);
            }))
          return false;
        const LabelOwner owner = OwnerOf(marks);
        if (owner == LabelOwner::kRunning) ++leftovers.in_use;
        if (owner == LabelOwner::kOtherMachine && !all_hosts)
          ++leftovers.other_hosts;
        return owner == LabelOwner::kEnded ||
               (owner == LabelOwner::kOtherMachine && all_hosts);
      }));
  if (!swept.first_failure.ok())
    return Failure("removed ", Counted(swept.objects, "object"), ", but ",
                   Counted(std::ssize(swept.stuck), "key"),
                   " could not be removed: ", swept.first_failure);
  leftovers.removed = swept.objects;
  return leftovers;
}

}  // namespace p11bench::pkcs11
