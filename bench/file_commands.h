// What the commands that read results files share.

#ifndef P11BENCH_BENCH_FILE_COMMANDS_H_
#define P11BENCH_BENCH_FILE_COMMANDS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "src/config/command_line.h"
#include "src/model/results.h"

namespace p11bench {

// The last value of a flag, or `usual`.
std::string ValueOf(const FileArguments& arguments, const std::string& flag,
                    const std::string& usual = "");

// The lists that all its values are, as one.
std::vector<std::string> ListOf(const FileArguments& arguments,
                                const std::string& flag);

absl::StatusOr<double> ThresholdOf(const FileArguments& arguments);

// `asked_by` is the flag or file that named it.
absl::StatusOr<const SourceEntry*> FindSource(const Results& results,
                                              const std::string& name,
                                              const std::string& asked_by);

// For `summary` and `report`: the flags that they share, and the files read,
// merged, judged and answered as those ask.
std::vector<std::string> JudgingOptions();
absl::StatusOr<Results> JudgeFiles(const FileArguments& arguments);
int ExitStatusOfTrend(const FileArguments& arguments, const Results& results);

}  // namespace p11bench

#endif  // P11BENCH_BENCH_FILE_COMMANDS_H_
