#ifndef P11BENCH_SRC_JUDGE_OUTAGES_H_
#define P11BENCH_SRC_JUDGE_OUTAGES_H_

#include <deque>
#include <string>
#include <vector>

#include "src/judge/partial_outages.h"
#include "src/model/tick_grid.h"
#include "src/model/timeline.h"
#include "src/stats/progress.h"

namespace p11bench {

// Finds the outages that one runner saw. docs/methods.md has the rule. Times
// that it is given are counted as a Tick's are.
class OutageFinder {
 public:
  explicit OutageFinder(const Load& load)
      : grid_(load),
        closed_loop_(load.kind == LoadKind::kUsers),
        partial_(load) {}

  // As soon as it is told, and before its ticks are added.
  void Take(const Progress& progress) { partial_.Take(progress); }

  // In order. Around a loss, one tick may come in two pieces.
  void Add(const Tick& tick);

  // One that later ticks have overtaken, as a slow clean-up makes it.
  void AddLate(const Tick& tick) {
    if (tick.first_success != kNever && tick.first_success > last_success_)
      Add(tick);
  }

  // The runner lost its source, and may later have it back.
  void NoteLoss(Nanos now, const std::string& cause);
  void NoteObstacle(const std::string& obstacle) { obstacle_ = obstacle; }
  void NoteReconnection(Nanos setup);

  // How long requests have now gone without a success, if that is unusual.
  Nanos Silence(Nanos now) const;

  // As of `end`, when `waiting` requests had no answer. Short ones that there
  // was no room for are added to `omitted`.
  std::vector<Outage> Outages(Nanos end, int64_t waiting,
                              int64_t& omitted) const;

 private:
  // A gap that may prove to be an outage, once it is known what is usual.
  struct Candidate : Gap {
    int64_t tick;  // Among those with a success.
  };
  struct Recent {
    Nanos gap;
    Nanos quickest;
  };

  void Settle(Nanos through);
  bool IsChance(const Outage& gap, int64_t stuck) const;
  std::vector<Outage> Conclude(Nanos end, int64_t waiting, int64_t& omitted);
  Nanos Threshold() const;
  Nanos RecentThreshold() const;
  void NoteSuccesses(const Tick& tick, Nanos gap);
  Nanos GapStart() const;
  Outage GapUntil(Nanos end, Nanos length) const;
  void EndGap(const Tick& tick, Nanos length);
  void FollowRecovery(const Tick& tick);

  const TickGrid grid_;
  const bool closed_loop_;
  PartialOutageFinder partial_;

  // Since the last success.
  Nanos last_success_ = 0;
  Nanos waiting_since_ = kNever;
  Nanos paused_ = 0;
  bool lost_ = false;
  std::string obstacle_;  // To reconnecting.
  Outage gap_;

  Nanos last_failure_ = 0;
  int64_t stray_failures_ = 0;  // Recent ones that are in no gap.

  std::vector<Candidate> candidates_;
  Histogram dropped_;
  bool recovering_ = false;  // From the last of them.
  Nanos usual_latency_ = 0;  // Before it.

  // These have a sample for each tick with a success.
  Histogram gaps_, latencies_, services_, upkeeps_;
  std::deque<Recent> recent_;
  Histogram all_service_;
  int64_t requests_ = 0;
  int64_t failure_runs_ = 0;  // That a success has ended.
};

// Joins the runners' outages where they overlap, and keeps the longest.
void SetOutages(const std::vector<std::vector<Outage>>& by_runner,
                int64_t started_at, Timeline& timeline);

}  // namespace p11bench

#endif  // P11BENCH_SRC_JUDGE_OUTAGES_H_
