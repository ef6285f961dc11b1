#ifndef P11BENCH_SRC_CONFIG_COMMAND_LINE_H_
#define P11BENCH_SRC_CONFIG_COMMAND_LINE_H_

#include <map>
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

// The command line of a command that reads results files.
struct FileArguments {
  std::vector<std::string> files;
  std::map<std::string, std::vector<std::string>>
      flags;  // Those that were given.
};
// Each of `options` takes a value, and may be repeated.
absl::StatusOr<FileArguments> ParseFileArguments(
    const std::string& command, const std::vector<std::string>& arguments,
    const std::vector<std::string>& options,
    const std::vector<std::string>& switches);

// Google Benchmark's flags as the environment gives them: BENCHMARK_OUT=FILE
// means --benchmark_out=FILE.
Assignments FlagsFromEnvironment();

}  // namespace p11bench

#endif  // P11BENCH_SRC_CONFIG_COMMAND_LINE_H_
