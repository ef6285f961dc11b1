#ifndef P11BENCH_SRC_STATS_MEASUREMENT_H_
#define P11BENCH_SRC_STATS_MEASUREMENT_H_

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "src/base/cause.h"
#include "src/base/clock.h"
#include "src/stats/histogram.h"

namespace p11bench {

// What became of one kind of request.
struct Tally {
  void Merge(const Tally& other);
  // For requests that failed outside the window.
  void MergeErrors(const Tally& other);
  // Leaves `other` empty, with its room and its entries.
  void MoveFrom(Tally& other);
  int64_t Errors() const;
  int64_t requests() const { return latency.count(); }

  Histogram latency;
  Histogram service;
  std::map<std::string, int64_t> errors_by_code;  // Warm-up included.
  int64_t throttled = 0;                          // Of those.
  int64_t window_errors = 0;
  int64_t checked_outputs = 0;
  int64_t upkeep_calls = 0;
};

// A window is cut into this many, to see whether it was steady.
inline constexpr int kSlices = 30;

// What one run of one load showed.
struct Measurement {
  // Adds the counts of a worker or a client that ran at the same time.
  void Merge(const Measurement& other);

  // Adds what `worker` has beside its requests, and leaves it none of that.
  void MoveWorkerTimesFrom(Measurement& worker);

  // Adds a later turn of the same workers.
  void Append(const Measurement& later);
  // A part's unfinished requests: its own, and its `share` of those never sent.
  Histogram UnfinishedOf(const std::string& part, double share) const;

  double ItemsPerSecond() const {
    return static_cast<double>(whole.requests()) / ToSeconds(window);
  }

  Tally whole;
  std::map<std::string, Tally> parts;  // Only for a mix of requests.
  Histogram start_lag;                 // Only for a rate.
  Histogram unfinished;                // Ages when the window closed.
  // Those of them that had been sent. The rest are not yet of any part.
  std::map<std::string, Histogram> unfinished_parts;

  Nanos window = 0;  // For bursts, their summed times.
  Nanos opened = 0;  // On this machine's monotonic clock. Merge ignores both.
  Nanos closed = 0;
  Nanos overrun = 0;       // From then until the workers were done.
  int64_t started_at = 0;  // When it opened, in UTC microseconds.
  int64_t bursts = 0;
  // By slice: the successes. For a rate, also the requests that were waiting as
  // it began, leaving out the unfinished.
  std::array<int64_t, kSlices> served{}, waiting{};
  Nanos upkeep = 0;  // That workers spent checking and cleaning up.
  Nanos paused = 0;  // That the whole process stood still, warm-up included.
  // How long requests waited although a worker was free: the harness's doing.
  Nanos wake_lag = 0;
  Nanos held = 0;  // That requests were kept back by the load's `max_rate`.
  // That they waited while a session was opened: in all, and at most.
  Nanos session_wait = 0, longest_session_wait = 0;
  int sessions = 0;  // Where they are fewer than the workers, who share them.
  std::optional<int64_t> reconnections;  // To a service; warm-up included.
  Nanos cpu = 0;          // The whole process's, over the window.
  double busy_cores = 0;  // The same, as a multiple of the time that passed.
  int workers = 0;
  int peak_in_flight = 0;
  std::optional<Cause> last_error;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_STATS_MEASUREMENT_H_
