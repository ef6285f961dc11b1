#ifndef P11BENCH_SRC_CONFIG_COMMAND_LINE_H_
#define P11BENCH_SRC_CONFIG_COMMAND_LINE_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "src/config/settings.h"
#include "src/sources/spec.h"

namespace p11bench {

struct CommandLine {
  Assignments flags;
  std::vector<SourceSpec> sources;
};

// Parses what follows the command's name. Values are checked by ReadSettings.
absl::StatusOr<CommandLine> ParseCommandLine(
    const std::vector<std::string>& arguments);

// Google Benchmark's flags as the environment gives them: BENCHMARK_OUT=FILE
// means --benchmark_out=FILE.
Assignments FlagsFromEnvironment();

}  // namespace p11bench

#endif  // P11BENCH_SRC_CONFIG_COMMAND_LINE_H_
