#include "src/keys/account.h"

#include <algorithm>

namespace p11bench {

void KeyAccount::Note::Add(absl::string_view text) {
  if (size_ + text.size() > letters_.size()) return;
  const size_t start = size_.fetch_add(text.size());
  if (start + text.size() <= letters_.size())
    text.copy(&letters_[start], text.size());
}

void KeyAccount::Note::Clear() {
  size_ = 0;
  letters_ = {};
}

std::string KeyAccount::Note::text() const {
  return {letters_.begin(), std::ranges::find(letters_, '\0')};
}

void KeyAccount::Group::LearnStorage(bool stored) {
  if (stored || storage_ == kUnknown) storage_ = stored ? kStored : kSession;
}

void KeyAccount::BeginRunner() {
  failed_before_runner_ = Stored(&Group::failed_);
  has_new_stuck_key_ = false;
}

int64_t KeyAccount::Ask(Group& group) {
  ++group.open_;
  return ++numbers_;
}

void KeyAccount::Made(Group& group, bool stored) {
  if (stored) ++made_;
  ++group.alive_;
}

void KeyAccount::MadeWithoutMark(Group& group) {
  drops_marks_ = true;
  ++made_;
  ++unmarked_;
  --group.open_;
}

void KeyAccount::NotMade(Group& group, Trace trace) {
  if (trace != Trace::kNothing)
    ++(trace == Trace::kPerhapsKey ? group.refused_ : group.failed_);
  --group.open_;
}

void KeyAccount::Destroyed(Group& group) {
  --group.alive_;
  --group.open_;
}

void KeyAccount::NeverSeen(Group& group) {
  --group.alive_;
  --made_;
}

void KeyAccount::LostMark(Group& group, const std::string& name) {
  AddName(name);
  ++unmarked_;
  --group.alive_;
  // It may be there under another identifier.
  NotMade(group, Trace::kPerhapsKey);
}

void KeyAccount::Stuck(const std::string& name, absl::string_view reason,
                       bool is_withheld) {
  AddName(name);
  if (is_withheld) ++withheld_;
  if (!has_new_stuck_key_.exchange(true)) SetReason(reason);
}

bool KeyAccount::has_stuck_key() const {
  return has_new_stuck_key_ || stuck_ > 0 || unmarked_ > 0;
}

void KeyAccount::SetReason(absl::string_view reason) {
  reason_.Clear();
  reason_.Add(reason);
}

void KeyAccount::SetFirstReason(absl::string_view reason) {
  if (reason_.text().empty()) reason_.Add(reason);
}

std::optional<Census> KeyAccount::census() const {
  if (!has_census_) return std::nullopt;
  return Census{census_stored_, census_nameless_};
}

void KeyAccount::SetCensus(const Census& census) {
  census_stored_ = census.stored;
  census_nameless_ = census.nameless;
  has_census_ = true;
}

int64_t KeyAccount::Stored(Count Group::*count) const {
  int64_t sum = 0;
  for (const Group& group : groups_) {
    // A module can scribble on its runner's memory.
    if (group.may_be_stored())
      sum += std::clamp<int64_t>(group.*count, 0, INT32_MAX);
  }
  return sum;
}

void KeyAccount::Settle(const Removal& removal) {
  // A key that was not listed is gone only if the listing hid nothing.
  const int64_t hidden =
      std::clamp<int64_t>(Stored(&Group::alive_) + stuck_ - removal.found, 0,
                          removal.unseen + withheld_);
  const int64_t found = removal.found + hidden;
  // Keys that had seemed to lose their marks, and were found by them after all.
  const int64_t recovered =
      drops_marks_ ? 0
                   : std::clamp<int64_t>(found - Stored(&Group::open_) - stuck_,
                                         0, unmarked_);
  unmarked_ -= recovered;
  CloseCalls(found - recovered);
  const bool had_stuck_key = has_new_stuck_key_.exchange(false) || stuck_ > 0;
  stuck_ = std::ssize(removal.stuck) + hidden;
  withheld_ = std::min(withheld_.load(), stuck_.load());
  refused_searched_ = Stored(&Group::refused_);
  failed_searched_ = failed_before_runner_.load();
  unexplained_ = Unexplained(removal.others);

  if (unmarked_ == 0 && hidden == 0) names_.Clear();
  for (const std::string& name : removal.stuck) AddName(name);
  if (hidden > 0)
    SetFirstReason("the source's list of keys may not show them all");
  if (!removal.stuck.empty() || (had_stuck_key && stuck_ == 0))
    SetReason(removal.reason);
}

void KeyAccount::CloseCalls(int64_t found) {
  // Keys beyond the known ones come from calls that gave no answer.
  int64_t surplus =
      std::max<int64_t>(0, found - Stored(&Group::alive_) - stuck_);
  // Any others were reported destroyed, and have been counted once.
  made_ +=
      std::min(surplus, Stored(&Group::open_) - Stored(&Group::alive_) +
                            Stored(&Group::late_) + Stored(&Group::failed_) +
                            Stored(&Group::refused_));
  for (Group& group : groups_) {
    const int64_t unanswered =
        group.late_ + group.open_.exchange(0) - group.alive_.exchange(0);
    const int64_t explained =
        group.may_be_stored() ? std::min(surplus, unanswered) : unanswered;
    group.late_ = unanswered - explained;
    if (group.may_be_stored()) surplus -= explained;
  }
}

// Objects that bear no mark of ours are never destroyed, only counted.
int64_t KeyAccount::Unexplained(const Census& others) const {
  const int64_t failed = failed_searched_;
  const int64_t calls = failed + refused_searched_ + Stored(&Group::late_);
  if (!has_census_) {
    // Where the source was never seen to store a key, these are the user's.
    const bool stores = made_ > 0 || groups_.back().failed_ > 0;
    return stores ? std::min(failed, others.nameless + others.stored) : 0;
  }
  int64_t grown = others.nameless - census_nameless_;
  if (failed > 0) grown = std::max(grown, others.stored - census_stored_);
  return std::clamp<int64_t>(grown - unmarked_, 0, 2 * calls);
}

Balance KeyAccount::Summarize(const std::string& tag) const {
  const int64_t open = Stored(&Group::open_);
  const int64_t alive = Stored(&Group::alive_);
  const int64_t unsearched =
      std::max<int64_t>(0, Stored(&Group::failed_) - failed_searched_);
  Balance balance;
  balance.tag = tag;
  balance.made = made_;
  balance.marked = alive + stuck_;
  balance.late = Stored(&Group::late_) + open - std::min(open, alive);
  balance.unmarked = unmarked_;
  balance.drops_marks = drops_marks_;
  balance.unexplained = unexplained_ + unsearched;
  balance.destroyed = balance.made - balance.marked - balance.unmarked;
  balance.needs_search = open > 0 || stuck_ > 0 || unsearched > 0 ||
                         Stored(&Group::refused_) > refused_searched_;
  balance.may_have_kept_session_keys = std::ranges::any_of(
      groups_, [](const Group& group) { return group.open_ > 0; });
  balance.reason = reason_.text();
  balance.names = names_.text();
  return balance;
}

}  // namespace p11bench
