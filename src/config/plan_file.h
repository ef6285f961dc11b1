#ifndef P11BENCH_SRC_CONFIG_PLAN_FILE_H_
#define P11BENCH_SRC_CONFIG_PLAN_FILE_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "src/config/settings.h"
#include "src/sources/spec.h"

namespace p11bench {

// A TOML plan, as written.
struct PlanFile {
  struct Workload {
    std::string name;
    Assignments assignments;
  };

  std::string name;
  std::string description;
  Assignments defaults;
  std::vector<Workload> workloads;
  std::vector<SourceSpec> sources;
  bool is_profile = false;  // The command says so, and not the file.
};

// `name` is what messages call the file.
absl::StatusOr<PlanFile> ParsePlanFile(absl::string_view content,
                                       const std::string& name);

}  // namespace p11bench

#endif  // P11BENCH_SRC_CONFIG_PLAN_FILE_H_
