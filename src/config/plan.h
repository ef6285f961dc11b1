#ifndef P11BENCH_SRC_CONFIG_PLAN_H_
#define P11BENCH_SRC_CONFIG_PLAN_H_

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "src/config/plan_file.h"
#include "src/config/settings.h"
#include "src/model/catalogue.h"
#include "src/model/sweep.h"
#include "src/sources/spec.h"

namespace p11bench {

struct Plan {
  std::vector<std::string> Names() const;

  // For --resume. Of the sources' `env`, it covers what `hashes` picks.
  using HashesVariable =
      std::function<bool(const std::string& name, const std::string& value)>;
  std::string Digest(const HashesVariable& hashes) const;

  std::vector<SourceSpec> sources;
  std::vector<SweepGroup> groups;
  // Those that change how cases are measured and are not at their defaults.
  std::map<std::string, std::string> switches;
  std::vector<std::string> notes;  // Flags that were ignored, and why.
};

// Multiplies out `file`, with `flags` overriding it, for named `sources`.
absl::StatusOr<Plan> BuildPlan(const PlanFile& file, const Assignments& flags,
                               const std::vector<SourceSpec>& sources);

// Every task that the settings ask for, with all that a PKCS#11 source varies
// by.
absl::StatusOr<std::vector<Task>> ExpandTasks(const Settings& settings);

// False if the setting of that name means nothing to the algorithm.
bool TakesSetting(const Algorithm& algorithm, const std::string& name);

// `task` without what does not apply to `source`.
Task FitToSource(Task task, const SourceSpec& source);

}  // namespace p11bench

#endif  // P11BENCH_SRC_CONFIG_PLAN_H_
