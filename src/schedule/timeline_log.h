#ifndef P11BENCH_SRC_SCHEDULE_TIMELINE_LOG_H_
#define P11BENCH_SRC_SCHEDULE_TIMELINE_LOG_H_

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "src/judge/outages.h"
#include "src/schedule/step_ladder.h"

namespace p11bench {

// Turns what the runners of one load tell into its timeline, as it goes.
class TimelineLog {
 public:
  // `load` is the total of all `runners`.
  TimelineLog(const Load& load, size_t runners);

  // Each step at the load's own interval, as soon as every runner has told it.
  std::function<void(const std::string& part, const Step&)> on_step;
  // Each second, whatever the interval.
  std::function<void(const Step&)> on_second;

  // The first few different reasons why a reconnection failed.
  std::function<void(const std::string&)> on_obstacle;

  void Take(size_t runner, const Progress& progress);

  // The runner has told all that it will of its load, unless it reconnects.
  void NoteLoss(size_t runner, const std::string& cause);
  void NoteObstacle(size_t runner, const std::string& obstacle);
  void NoteReconnection(size_t runner, Nanos setup);
  // That many requests of the runner's had no answer when the measuring ended.
  void NoteUnfinished(size_t runner, int64_t requests) {
    runners_[runner].waiting = requests;
  }

  // Closes the last step, with the window or where the runners stopped telling.
  void End();

  // The longest that any runner has now gone without a success, if unusual.
  Nanos Silence() const;

  // The last outage that has ended, if any.
  std::optional<Outage> LatestOutage() const;

  // As far as steps have been closed. "" is the whole.
  Timeline Of(const std::string& part) const;
  Nanos window() const { return ladder_.end(); }
  int64_t started_at() const { return started_at_; }
  const std::map<std::string, std::map<std::string, int64_t>>& errors_by_part()
      const {
    return errors_;
  }

 private:
  struct Runner {
    OutageFinder finder;
    std::map<int64_t, Tick> open{};
    int64_t next = 0;  // The first tick that the finder can still take.
    Nanos through = 0;
    bool has_told_all = false;  // Up to `through`, even within a tick.
    bool is_gone = false;       // So no step waits for it.
    int64_t waiting = 0;
  };

  void FeedFinder(Runner& runner, int64_t before) const;
  void CloseTick(Nanos end, bool is_last);

  const Load load_;
  const TickGrid grid_;
  std::vector<Runner> runners_;
  int64_t started_at_ = 0;
  int reconnects_ = 0;
  std::set<std::string> obstacles_;
  int peak_in_flight_ = 0;
  std::map<std::string, std::map<std::string, int64_t>> errors_;

  std::map<int64_t, Tallies> open_;  // All runners' ticks, from `next_` on.
  int64_t next_ = 1;
  Tallies step_;
  Tally second_;
  Nanos second_from_ = 0;
  StepLadder ladder_;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_SCHEDULE_TIMELINE_LOG_H_
