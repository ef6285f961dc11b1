#ifndef P11BENCH_SRC_MODEL_TIMELINE_H_
#define P11BENCH_SRC_MODEL_TIMELINE_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "src/base/clock.h"

namespace p11bench {

// What happened when. Every `at` is counted from the window's opening, and
// every `started_at` is in UTC microseconds.

// The requests that ended in one interval.
struct Step {
  double ItemsPerSecond() const {
    return static_cast<double>(requests) / ToSeconds(length);
  }

  Nanos at = 0;
  Nanos length = 0;
  int64_t requests = 0;
  int64_t errors = 0;
  std::optional<double> p50{}, p99{}, max{};  // In microseconds.
};

// A span in which all or a share of the requests failed or were held up.
struct Outage {
  Nanos end() const { return at + length; }
  bool is_partial() const { return affected_share < 1; }
  // Takes in one that overlaps it and began no earlier, all but its share.
  void Join(const Outage& later);

  int64_t started_at = 0;
  Nanos at = 0;
  Nanos length = 0;
  double affected_share = 1;  // Of the requests that reached the source.
  // Of a partial one's length: every worker was held up, so nothing was sent.
  Nanos blocked = 0;
  bool began_earlier = false;  // Than the window.
  bool ongoing = false;        // When the measuring ended.
  Nanos recovery = 0;  // From its start until latency was normal; 0 for never.
  int64_t delayed = 0;
  int64_t failed = 0;
  int64_t missed = 0;  // That users would have made meanwhile.
  int reconnects = 0;
  Nanos setup = 0;  // Of its length: finding or making keys, and checking them.
  std::string cause{};
  int runners = 0;  // That it hit, if there are several.
};

// "about 50% of the requests"
std::string AffectedText(const Outage& outage);

// A figure that moved, and stayed there.
struct LevelChange {
  enum class Figure { kThroughput, kLatency };

  int64_t started_at = 0;
  Nanos at = 0;
  Figure figure = Figure::kThroughput;
  double before = 0;
  double after = 0;
};
constexpr auto NamesOf(LevelChange::Figure) {
  return std::array{"items_per_second", "latency_p50_us"};
}

// "throughput fell from 500/s to 250/s after 20 s"
std::string ChangeText(const LevelChange& change);

struct Timeline {
  int64_t OutageCount() const {
    return outages ? std::ssize(*outages) + outages_omitted : 0;
  }

  // The longest of its outages'; 0 if it has none, or did not recover from the
  // last.
  Nanos Recovery() const {
    if (OutageCount() == 0 || outages->back().recovery == 0) return 0;
    return std::ranges::max_element(*outages, {}, &Outage::recovery)->recovery;
  }

  std::vector<Step> steps;
  // Only the whole of a mix is searched for these.
  std::optional<std::vector<Outage>> outages;
  int64_t outages_omitted = 0;
  std::vector<LevelChange> level_changes;
  // Only under --reconnect.
  std::optional<int> reconnects;
  std::optional<int64_t> lost_requests;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_MODEL_TIMELINE_H_
