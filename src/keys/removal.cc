#include "src/keys/removal.h"

#include <algorithm>
#include <set>

#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/base/text.h"
#include "src/keys/marks.h"

namespace p11bench {
namespace {

struct Removed {
  int objects = 0;
  std::set<std::string> found, stuck;  // Stored keys, by name.
  absl::Status first_failure;
  Listing last;
};

bool HasTag(const ListedKey& key, const std::string& tag) {
  return std::ranges::any_of(key.marks, [&](const std::string& mark) {
    return mark.starts_with(tag);
  });
}

LabelOwner OwnerOfKey(const ListedKey& key) {
  for (const std::string& mark : key.marks) {
    if (const LabelOwner owner = OwnerOf(mark); owner != LabelOwner::kNotOurs)
      return owner;
  }
  return LabelOwner::kNotOurs;
}

absl::StatusOr<Removed> RemoveAll(
    const Lister& list,
    const std::function<bool(const ListedKey&)>& is_doomed) {
  Removed removed;
  // A listing that is cut short shows more keys once some have gone.
  for (int before = -1; removed.objects > before;) {
    before = removed.objects;
    ASSIGN_OR_RETURN(removed.last, list());
    removed.stuck.clear();
    removed.first_failure = absl::OkStatus();
    for (const ListedKey& key : removed.last.keys) {
      if (!is_doomed(key)) continue;
      const absl::StatusOr<bool> destroyed = key.destroy();
      if (absl::IsAborted(destroyed.status())) return destroyed.status();
      // One key that will not go is no reason to leave the others.
      removed.first_failure.Update(destroyed.status());
      removed.objects += destroyed.value_or(false) ? 1 : 0;
      if (key.is_stored) removed.found.insert(key.name);
      if (key.is_stored && !destroyed.ok()) removed.stuck.insert(key.name);
    }
    if (!removed.last.may_be_cut) break;
  }
  RETURN_IF_ERROR(removed.last.confirm());
  return removed;
}

}  // namespace

absl::Status RemoveTaggedKeys(const Lister& list, const std::string& tag,
                              KeyAccount& account) {
  const absl::StatusOr<Removed> removed =
      RemoveAll(list, [&](const ListedKey& key) { return HasTag(key, tag); });
  if (!removed.ok()) {
    account.SetReason(removed.status().message());
    return removed.status();
  }
  const Listing& last = removed->last;
  account.Settle({std::ssize(removed->found),
                  {removed->stuck.begin(), removed->stuck.end()},
                  std::string(removed->first_failure.message()),
                  last.others,
                  last.may_be_cut ? INT32_MAX : last.unreadable});
  return absl::OkStatus();
}

absl::StatusOr<Leftovers> RemoveLeftovers(
    const Lister& list, bool all_hosts, const std::vector<std::string>& tags) {
  const auto owner = [&](const ListedKey& key) {
    const auto has = [&](const std::string& tag) { return HasTag(key, tag); };
    return tags.empty() || std::ranges::any_of(tags, has)
               ? OwnerOfKey(key)
               : LabelOwner::kNotOurs;
  };
  ASSIGN_OR_RETURN(const Removed removed,
                   RemoveAll(list, [&](const ListedKey& key) {
                     const LabelOwner run = owner(key);
                     return run == LabelOwner::kEnded ||
                            (run == LabelOwner::kOtherMachine && all_hosts);
                   }));
  if (!removed.first_failure.ok())
    return Failure("removed ", Counted(removed.objects, "object"), ", but ",
                   Counted(std::ssize(removed.stuck), "key"),
                   " could not be removed: ", removed.first_failure);
  const auto count = [&](LabelOwner run) {
    return static_cast<int>(std::ranges::count(removed.last.keys, run, owner));
  };
  return Leftovers{removed.objects, count(LabelOwner::kRunning),
                   all_hosts ? 0 : count(LabelOwner::kOtherMachine),
                   removed.last.others.nameless, removed.last.may_be_cut};
}

}  // namespace p11bench
