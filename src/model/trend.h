// How figures have moved over several runs of one set-up.

#ifndef P11BENCH_SRC_MODEL_TREND_H_
#define P11BENCH_SRC_MODEL_TREND_H_

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "src/model/task.h"
#include "src/stats/intervals.h"

namespace p11bench {

enum class Course {
  kCreep,
  kDrop,
  kNowFailing,
  kInconclusive,
  kImproved,
  kUnchanged,
  kTooFewRuns
};
constexpr auto NamesOf(Course) {
  return std::array{"creep",        "drop",     "now failing",
                    "inconclusive", "improved", "within threshold",
                    "too few runs"};
}

struct Trend {
  bool is_flagged() const { return course <= Course::kNowFailing; }

  Course course = Course::kTooFewRuns;
  Estimate ratio{1};  // The latest level over the first.
  int step_at =
      0;  // The first reading at the new level, if it changed at once.
  double scatter = 0;  // Half the 95% interval of one reading's logarithm.
  // The first reading that counts, if those before an improvement do not.
  int since = 0;
};

// One figure of one case, from run to run.
struct Track {
  struct Reading {
    int run = 0;
    double value = 0;
    int digits = 3;  // That it has earned.
    bool is_lower_bound = false;
    bool is_excused =
        false;  // It is the best that a busy client leaves possible.
  };

  // Such a track follows the mean of all its source's cases.
  bool is_overall() const { return id.task.algorithm.empty(); }
  std::string Name() const;
  double Slowdown() const {
    return (is_throughput ? -1 : 1) * (trend.ratio.value - 1);
  }

  CaseId id;                  // As in the first run that has it.
  std::string source;         // Its name in every run.
  bool is_throughput = true;  // Or else p90 latency.
  std::optional<Slo> slo{};   // For the capacity that a search found.
  std::vector<Reading> readings{};
  // The runs whose readings the client or --max_rate may have set.
  std::vector<int> left_out{};
  bool has_ended = false;  // Its source's latest run has no reading of it.
  double threshold = 0;
  Trend trend{};
};

// A detail of a source or its client that is not the same in two runs. Empty
// text means that one of them did not record it.
struct SetupChange {
  std::string key, before, after;
  bool is_of_source = false;
};

struct DatedChange {
  int run = 0;  // The first that has it.
  std::string source;
  SetupChange change;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_MODEL_TREND_H_
