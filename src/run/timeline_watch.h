#ifndef P11BENCH_SRC_RUN_TIMELINE_WATCH_H_
#define P11BENCH_SRC_RUN_TIMELINE_WATCH_H_

#include <optional>
#include <string>

#include "src/model/sweep.h"
#include "src/output/console.h"
#include "src/output/live_file.h"
#include "src/output/results_file.h"
#include "src/schedule/timeline_log.h"

namespace p11bench {

// Shows a load's timeline as it grows, and keeps it among the partial results
// until the case has a row. One load at a time.
class TimelineWatch {
 public:
  // `live` may be null.
  TimelineWatch(Results& results, ResultsFile& file, Console& console,
                LiveFile* live)
      : results_(results), file_(file), console_(console), live_(live) {}

  TimelineLog& Begin(const Trial& trial, size_t runners);

  // While it lasts, several times a second.
  void Refresh(const Method& method);

  // After the load, one of these follows. They do nothing if it had no
  // timeline.
  void Forget();
  void Keep(const std::string& reason);
  void KeepIfItHeldAnOutage(const std::string& reason);

 private:
  void AddPartials(const std::string& reason);

  Results& results_;
  ResultsFile& file_;
  Console& console_;
  LiveFile* const live_;

  Trial trial_;
  Method method_;
  std::optional<TimelineLog> log_;
  Nanos saved_at_ = 0;
  Nanos told_until_ = 0;  // The end of the last outage that was announced.
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_RUN_TIMELINE_WATCH_H_
