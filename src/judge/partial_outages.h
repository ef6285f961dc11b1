#ifndef P11BENCH_SRC_JUDGE_PARTIAL_OUTAGES_H_
#define P11BENCH_SRC_JUDGE_PARTIAL_OUTAGES_H_

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "src/model/tick_grid.h"
#include "src/model/timeline.h"
#include "src/stats/progress.h"

namespace p11bench {

// A time in which no request succeeded.
struct Gap {
  Outage outage;
  // Slow calls that waited through it, and that no later call overtook.
  int64_t stuck = 0;
  int64_t sent = 0;  // Those of them that began in it.
};

// Finds the times in which one runner's source failed or held up some calls and
// served others. It counts calls by when they reached the source, so requests
// that waited for a worker count for nothing. docs/methods.md has the rule.
class PartialOutageFinder {
 public:
  // What a call takes when all is well.
  struct Usual {
    Nanos held_from = 0;  // A call that takes this long was held up.
    Nanos high = 0;       // Hardly any other takes longer.
  };

  explicit PartialOutageFinder(const Load& load) : grid_(load) {}

  void Take(const Progress& progress);

  // Judges the calls whose fate was known by `through`, or with kNever all of
  // them. Returns the slow ones that no later call overtook.
  std::vector<SlowCall> Settle(Nanos through, const Usual& usual);

  // The `gaps` that are outages and the partial outages up to `end`, joined
  // where they overlap. Call Settle(kNever) first.
  std::vector<Outage> Outages(std::span<const Gap> gaps, Nanos end) const;

  // The chance that the source is slow over one call while it serves others.
  double LateShare() const;
  int64_t late() const { return late_; }
  int64_t inside() const { return std::ssize(inside_); }

 private:
  // The calls of one tick. Slow ones are in the tick in which they began.
  struct Slot {
    int64_t served = 0;
    int64_t failed = 0;
    Nanos last_success = 0;
    Nanos last_served_start = 0;
    Nanos last_failure = 0;
    std::string cause;
    std::vector<SlowCall> slow;
  };

  // The calls of some ticks in a row.
  struct Spell {
    void Add(const Spell& later);
    int64_t hit() const { return held + failed; }
    int64_t calls() const { return hit() + served; }
    double Excess() const;  // Of hits, over the least share that counts.
    bool HoldsOnlySome() const;

    Nanos start = kNever;  // Of the first call that was hit.
    Nanos sent_until = 0;  // The end of the last tick.
    Nanos hit_until = 0;   // When the last call that was hit ended.
    int64_t served = 0;
    int64_t failed = 0;  // At once.
    int64_t held = 0;
    int64_t overtaken = 0;  // Of those held,
    int64_t lost = 0;       // and how many failed in the end.
    std::string cause;
    // What came after it.
    Nanos well_from = kNever;
    int64_t failed_after = 0;
    bool may_go_on = false;
  };

  Slot& SlotAt(Nanos time);
  bool IsOvertaken(const SlowCall& call, Nanos high) const;
  Spell Count(int64_t tick, Slot& slot, const Usual& usual,
              std::vector<SlowCall>& stuck);
  void Follow(Spell tick);
  int64_t ServedAmongFirst(const Spell& tick) const;
  void Close();
  bool StandsOut(const Spell& spell, double hit, double calls) const;
  std::optional<Outage> OutageOf(const Spell& spell, std::span<const Gap> gaps,
                                 Nanos end) const;
  Nanos EndOf(const Spell& spell) const;

  TickGrid grid_;
  std::map<int64_t, Slot> slots_;  // That are not settled.
  int64_t next_ = 0;
  std::vector<SlowCall> inside_;
  Nanos awaited_from_ = 0;  // Calls that began earlier have been counted.

  // The worst part of the trouble in hand, and all that has followed it.
  std::optional<Spell> worst_;
  Spell since_;
  std::vector<Spell> spells_;

  Spell all_;
  int64_t late_ = 0;
  int64_t streak_ = 0, longest_streak_ = 0;  // Of calls with no trouble.
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_JUDGE_PARTIAL_OUTAGES_H_
