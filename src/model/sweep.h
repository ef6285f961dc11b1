#ifndef P11BENCH_SRC_MODEL_SWEEP_H_
#define P11BENCH_SRC_MODEL_SWEEP_H_

#include <optional>
#include <string>
#include <vector>

#include "src/model/record.h"

namespace p11bench {

// What the user has left to p11bench.
struct Patience {
  bool may_run_on = false;  // No duration was set.
  bool allows_busy_client = false;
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

  size_t source_index = 0;
  CaseId base;
  std::vector<double> levels;  // For a search, its ceiling alone.
  bool search = false;
  std::vector<Slo> slos;
  int repetitions = 1;
  Patience patience{};
  std::optional<double> required_rate;
  std::optional<double> per_person_rate;
};

// One measurement of one case.
struct Trial {
  std::string Name() const {
    return id.Name() + (search == SearchRole::kStep ? "/step" : "");
  }

  CaseId id;
  size_t source_index = 0;
  int repetition = 0;
  int repetitions = 1;
  SearchRole search = SearchRole::kNone;
  std::vector<Slo> slos{};
  Patience patience{};
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_MODEL_SWEEP_H_
