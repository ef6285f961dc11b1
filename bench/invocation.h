#ifndef P11BENCH_BENCH_INVOCATION_H_
#define P11BENCH_BENCH_INVOCATION_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "src/config/plan_file.h"

namespace p11bench {

// A command's arguments, with its plan read and its sources chosen.
struct Invocation {
  std::string command_line;  // Without PINs.
  Assignments flags;
  PlanFile plan_file;
  Settings settings;
  std::vector<SourceSpec> sources;  // Perhaps none.
  bool rate_chose_load = false;
};

// `arguments` are all that follow the program's name; the first `skip` of them
// name the command. Flags override `variables`.
absl::StatusOr<Invocation> ReadInvocation(
    const std::vector<std::string>& arguments, size_t skip,
    Assignments variables);

// The built-in plans.
absl::StatusOr<std::string> SuiteText(const std::string& name);
std::vector<std::string> SuiteNames();

}  // namespace p11bench

#endif  // P11BENCH_BENCH_INVOCATION_H_
