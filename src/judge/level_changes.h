#ifndef P11BENCH_SRC_JUDGE_LEVEL_CHANGES_H_
#define P11BENCH_SRC_JUDGE_LEVEL_CHANGES_H_

#include <vector>

#include "src/model/time_slots.h"

namespace p11bench {

struct LevelQuery {
  LevelChange::Figure figure = LevelChange::Figure::kThroughput;
  int64_t started_at = 0;
  int64_t in_step = 0;  // Requests that may finish together.
  // The first level may be the end of one that began before the slots.
  bool first_may_be_brief = false;
};

// Where a figure moved and stayed, in slots of about one length.
// docs/methods.md has the rule.
std::vector<LevelChange> LevelChangesOf(const TimeSlots& slots,
                                        const LevelQuery& query);

}  // namespace p11bench

#endif  // P11BENCH_SRC_JUDGE_LEVEL_CHANGES_H_
