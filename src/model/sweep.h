#ifndef P11BENCH_SRC_MODEL_SWEEP_H_
#define P11BENCH_SRC_MODEL_SWEEP_H_

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "src/model/findings.h"
#include "src/model/record.h"

namespace p11bench {

inline constexpr int kMaxRepetitions = 1000;

// What the user has left to p11bench.
struct Patience {
  bool may_run_on = false;  // No duration was set.
  bool allows_busy_client = false;
  bool takes_turns = false;     // A pause would not change what the load shows.
  bool may_spend_more = false;  // On the turns that the summary needs.
  bool is_only_load = false;    // Of its sweep.
  bool keeps_duration = false;  // Even to fit a time budget.
  bool skips_long_bursts = false;  // Their sizes were not named.
  bool may_skip_warmup = false;    // It was not named.
  double lightest_burst = 1;  // Of its sweep, whose latency the summary gives.
  double leeway = 1;          // A saturation may be so many times less precise.
  double precision = 0;       // 0 if none was asked for.
  Nanos max_duration = 0;
  Nanos longest_latency = 86'400 * kSecond;  // That --stop_if allows.
};

// The cases of one source that differ only in their level of load.
struct Sweep {
  CaseId At(double level) const {
    CaseId id = base;
    id.load = base.load.AtLevel(level);
    return id;
  }

  // What the filter and the list see: each case, or one line for a search.
  std::vector<std::string> Names() const {
    if (search) return {base.SweepName() + ":search"};
    std::vector<std::string> names;
    names.reserve(levels.size());
    for (const double level : levels) names.push_back(At(level).Name());
    return names;
  }

  bool is_profile() const { return most_users > 0; }
  CaseId Heaviest() const {
    return At(std::max(most_users, std::ranges::max(levels)));
  }

  // Its answer is its saturation.
  bool SeeksPeak() const {
    return search && base.load.kind == LoadKind::kUsers &&
           slos.front() == kNoLimit;
  }

  size_t source_index = 0;
  CaseId base;
  std::vector<double> levels;  // For a search, its ceiling alone.
  bool search = false;
  std::vector<Slo> slos;
  int repetitions = 1;
  Patience patience{};
  Goals goals{};
  // A profile's one level is one user, and its saturation goes on up to these.
  double most_users = 0;
};

// The same sweep on each source. They are measured side by side, so that drift
// favours none.
using SweepGroup = std::vector<Sweep>;

// One measurement of one case.
struct Trial {
  std::string Name() const {
    if (search == SearchRole::kNone || search == SearchRole::kConfirm)
      return id.Name();
    return id.Name() + "/" + NameOf(search) + (beside.empty() ? "" : ":") +
           beside;
  }

  CaseId id;
  size_t source_index = 0;
  int repetition = 0;
  int repetitions = 1;
  SearchRole search = SearchRole::kNone;
  std::vector<Slo> slos{};
  Patience patience{};
  Slo sought{};  // The one of `slos` that a search is after.
  // Earlier runs have placed the knee, so it need not rule chance out itself.
  bool is_guided = false;
  double required_rate = 0;
  // It need only show whether the throughput is under this. 0 if it must do
  // more.
  double rate_to_beat = 0;
  std::string beside{};  // The source that is loaded at the same time.
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_MODEL_SWEEP_H_
