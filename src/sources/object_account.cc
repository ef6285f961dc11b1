#include "src/sources/object_account.h"

#include <algorithm>

namespace p11bench {

void ObjectAccount::Note::Add(absl::string_view text) {
  if (size_ + text.size() > letters_.size()) return;
  const size_t start = size_.fetch_add(text.size());
  if (start + text.size() <= letters_.size())
    text.copy(&letters_[start], text.size());
}

void ObjectAccount::Note::Clear() {
  size_ = 0;
  letters_ = {};
}

std::string ObjectAccount::Note::text() const {
  return {letters_.begin(), std::ranges::find(letters_, '\0')};
}

int64_t ObjectAccount::Stored(Count Pile::*count) const {
  int64_t sum = 0;
  for (const Pile& pile : piles) {
    // A module can scribble on its runner's memory.
    if (pile.may_be_stored())
      sum += std::clamp<int64_t>(pile.*count, 0, INT32_MAX);
  }
  return sum;
}

void ObjectAccount::Settle(int64_t found, int64_t remaining) {
  // Keys beyond the known ones come from calls that gave no answer.
  int64_t surplus = std::max<int64_t>(0, found - Stored(&Pile::alive) - stuck);
  // Any others were reported destroyed, and have been counted once.
  made += std::min(surplus, Stored(&Pile::open) - Stored(&Pile::alive) +
                                Stored(&Pile::late) + Stored(&Pile::failed) +
                                Stored(&Pile::refused));
  for (Pile& pile : piles) {
    const int64_t unanswered =
        pile.late + pile.open.exchange(0) - pile.alive.exchange(0);
    const int64_t explained =
        pile.may_be_stored() ? std::min(surplus, unanswered) : unanswered;
    pile.late = unanswered - explained;
    if (pile.may_be_stored()) surplus -= explained;
  }
  stuck = remaining;
}

Balance ObjectAccount::Summarize(const std::string& tag) const {
  Balance balance;
  balance.tag = tag;
  balance.made = made;
  balance.marked = Stored(&Pile::alive) + stuck;
  balance.late = Stored(&Pile::late) + Stored(&Pile::open) -
                 std::min(Stored(&Pile::open), Stored(&Pile::alive));
  balance.unmarked = unmarked;
  balance.drops_marks = drops_marks;
  const int64_t unswept =
      std::max<int64_t>(0, Stored(&Pile::failed) - failed_swept);
  balance.unexplained = unexplained + unswept;
  balance.destroyed = balance.made - balance.marked - balance.unmarked;
  balance.needs_sweep = Stored(&Pile::open) > 0 || stuck > 0 || unswept > 0 ||
                        Stored(&Pile::refused) > refused_swept;
  balance.may_have_kept_session_keys = std::ranges::any_of(
      piles, [](const Pile& pile) { return pile.open > 0; });
  balance.reason = reason.text();
  balance.names = names.text();
  return balance;
}

}  // namespace p11bench
