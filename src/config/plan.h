#ifndef P11BENCH_SRC_CONFIG_PLAN_H_
#define P11BENCH_SRC_CONFIG_PLAN_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "src/config/plan_file.h"
#include "src/config/settings.h"
#include "src/model/task.h"
#include "src/sources/spec.h"

namespace p11bench {

// The cases of one source that differ only in their level of load.
struct Series {
  Case At(double level) const;

  // What the filter and the list see: each case, or one line for a search.
  std::vector<std::string> Names() const;

  size_t source_index = 0;
  Case base;
  std::vector<double> levels;  // For a search, its ceiling alone.
  bool search = false;
  std::vector<Slo> slos;
  int repetitions = 1;
  std::optional<double> required_rate;
  std::optional<double> per_person_rate;
};

// The same series on each source. They are measured in turn, so that drift
// favours none.
using SeriesGroup = std::vector<Series>;

struct Plan {
  std::vector<std::string> Names() const;

  // A hash of all that decides what is measured, for --resume.
  std::string Fingerprint() const;

  std::vector<SourceSpec> sources;
  std::vector<SeriesGroup> groups;
  std::vector<std::string> notes;  // Flags that were ignored, and why.
};

// Multiplies out `file`, with `flags` overriding it, for named `sources`.
absl::StatusOr<Plan> BuildPlan(const PlanFile& file, const Assignments& flags,
                               const std::vector<SourceSpec>& sources);

// Every task that the settings ask for, with all that a PKCS#11 source varies
// by.
absl::StatusOr<std::vector<Task>> ExpandTasks(const Settings& settings);

// `task` without what does not apply to `source`.
Task FitToSource(Task task, const SourceSpec& source);

}  // namespace p11bench

#endif  // P11BENCH_SRC_CONFIG_PLAN_H_
