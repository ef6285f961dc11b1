// The commands. Each returns the exit status, or an error for main to print.

#ifndef P11BENCH_BENCH_COMMANDS_H_
#define P11BENCH_BENCH_COMMANDS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "bench/invocation.h"

namespace p11bench {

inline constexpr int kExitFailed = 1;
inline constexpr int kExitUsage = 2;
inline constexpr int kExitLimitMissed = 3;

absl::StatusOr<int> RunCommand(Invocation invocation);
absl::StatusOr<int> ProbeCommand(const Invocation& invocation);
absl::StatusOr<int> CleanCommand(const Invocation& invocation);

// These read results files. Each takes the words that follow its name.
absl::StatusOr<int> SummaryCommand(const std::vector<std::string>& words);
absl::StatusOr<int> CompareCommand(const std::vector<std::string>& words);
// Becomes the Python program, or returns why not.
absl::StatusOr<int> ReportCommand(const std::vector<std::string>& words);
void PrintFileCommandHelp(const std::string& command);

// --help and --help-all.
void PrintShortHelp();
void PrintFullHelp();

// Answers the flags that list things, and says whether one was given.
absl::StatusOr<bool> ListIfAsked(const Settings& settings);

// Prints the output and any error, and gives the exit status.
int Conclude(absl::StatusOr<int> result);

}  // namespace p11bench

#endif  // P11BENCH_BENCH_COMMANDS_H_
