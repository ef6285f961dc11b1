#ifndef P11BENCH_SRC_MODEL_LOAD_H_
#define P11BENCH_SRC_MODEL_LOAD_H_

#include <array>
#include <cstdint>
#include <vector>

#include "src/base/clock.h"
#include "src/base/names.h"

namespace p11bench {

enum class LoadKind { kBurst, kUsers, kRate };
constexpr auto NamesOf(LoadKind) {
  return std::array{"burst", "users", "rate"};
}

enum class Arrivals { kUniform, kPoisson };
constexpr auto NamesOf(Arrivals) { return std::array{"uniform", "poisson"}; }

inline constexpr int64_t kMaxConcurrency = 1'000'000;
inline constexpr double kMaxRate = 1e9;

// When requests are due, and for how long.
struct Load {
  LoadKind kind = LoadKind::kBurst;
  int64_t concurrency = 1;
  double rate = 0;  // Requests a second.
  Arrivals arrivals = Arrivals::kUniform;
  Nanos think = 0;
  Nanos ramp = 0;
  Nanos warmup = 0;
  Nanos duration = 0;
  // If not 0: exactly this many bursts, or at least this many requests.
  int64_t iterations = 0;
  // Where in each gap between evenly spaced requests this client's falls, from
  // 0 to 1, so that several clients interleave.
  double phase = 0;
  double max_rate = 0;  // Requests a second that it may send; 0 for any.

  Nanos interval = 0;  // A step of its timeline, if one was chosen.
  bool reconnects = false;
  bool needs_one_runner = false;
  // It is run for its throughput. So it has no timeline, and very short
  // requests are timed in groups.
  bool saturates = false;

  // 0 if it has no timeline.
  Nanos Interval() const {
    if (kind == LoadKind::kBurst || saturates) return 0;
    if (interval > 0) return interval;
    return reconnects || duration >= 5 * kSecond ? kSecond : 0;
  }
  bool poisson() const { return arrivals == Arrivals::kPoisson; }

  // The figure that a sweep or a search varies.
  double level() const {
    return kind == LoadKind::kRate ? rate : static_cast<double>(concurrency);
  }

  Load AtLevel(double level) const {
    Load result = *this;
    if (kind == LoadKind::kRate) {
      result.rate = level;
    } else {
      result.concurrency = static_cast<int64_t>(level);
    }
    return result;
  }

  Nanos Length() const { return warmup + duration + 2 * ramp; }
};

// A limit on latency, such as p90 within 250 ms.
struct Slo {
  double percentile = 0;
  Nanos limit = 0;

  bool operator==(const Slo&) const = default;
};

// What the last second of a load must keep to, or the run ends.
struct StopIf {
  static constexpr size_t kMostLatencies = 4;

  bool is_set() const { return errors < 1 || !latencies.empty(); }

  double errors = 1;  // The share that may fail.
  std::vector<Slo> latencies;
};

// What a search for the highest throughput judges by: any latency will do, but
// at most one request in ten may fail.
inline constexpr Slo kNoLimit{90, Nanos{1} << 50};

// The `index`th of `parts` nearly equal shares of `total`.
constexpr int64_t Share(int64_t total, int64_t parts, int64_t index) {
  return total / parts + (index < total % parts ? 1 : 0);
}

}  // namespace p11bench

#endif  // P11BENCH_SRC_MODEL_LOAD_H_
