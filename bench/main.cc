#include <algorithm>
#include <csignal>
#include <cstring>
#include <iostream>

#include "bench/commands.h"
#include "bench/google_benchmark.h"
#include "src/base/clock.h"
#include "src/base/errors.h"
#include "src/base/interruption.h"
#include "src/base/machine.h"
#include "src/base/status_macros.h"
#include "src/base/text.h"
#include "src/run/console.h"
#include "src/run/ranks.h"
#include "src/run/runner.h"

namespace p11bench {
namespace {

void CatchSignals() {
  struct sigaction action {};
  action.sa_handler = &Interruption::Request;
  for (const int signal : {SIGINT, SIGTERM})
    sigaction(signal, &action, nullptr);
  // Under nohup, a lost terminal must not end the run.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN)
    sigaction(SIGHUP, &action, nullptr);
  // A closed pipe or a file size limit is an error to handle, not a reason to
  // die.
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
}

// So that `ps` does not show a PIN for the length of the run.
void HidePin(char* argument) {
  const std::string shown = WithoutSecrets(argument);
  if (shown == argument) return;
  const size_t size = std::strlen(argument);
  std::memset(argument, ' ', size);
  shown.copy(argument, size);
}

absl::StatusOr<int> Dispatch(const std::vector<std::string>& arguments) {
  const std::string first = arguments.empty() ? "" : arguments.front();
  if (first == kRunnerCommand) RunnerMain(&RunAsBenchmark);
  const bool named = first == "run" || first == "probe" || first == "clean";
  const auto has = [&](const char* word) {
    return std::count(arguments.begin(), arguments.end(), word) > 0;
  };
  // Under mpirun only a run needs every rank; one wrong PIN must not become
  // many.
  const bool only_tells =
      first == "help" || has("--help") || has("-h") || has("--version");
  if (Ranks::LaunchedRank() > 0 &&
      (only_tells || first == "probe" || first == "clean" ||
       first == "report" || first == "compare"))
    return 0;
  if (first == "report" || first == "compare")
    return ExecReportPackage(arguments);
  if (has("--version")) {
    std::cout << "p11bench " << P11BENCH_VERSION << "\n";
    return 0;
  }
  if (only_tells) {
    PrintHelp();
    return 0;
  }

  ASSIGN_OR_RETURN(Invocation invocation,
                   ReadInvocation(arguments, named ? 1 : 0));
  if (Ranks::LaunchedRank() > 0) std::cout.setstate(std::ios::failbit);
  ASSIGN_OR_RETURN(const bool listed, ListIfAsked(invocation.settings));
  if (listed) return 0;
  CatchSignals();
  if (first == "probe") return ProbeCommand(invocation);
  return first == "clean" ? CleanCommand(invocation)
                          : RunCommand(std::move(invocation));
}

// A mistake that every rank sees is told once: rank 0 tells it and exits, and
// mpirun ends the others. A rank that outlives the wait has one of its own.
void ComplainOnce(const absl::Status& status) {
  const int rank = Ranks::LaunchedRank();
  const Nanos patience = MonotonicNow() + (rank > 0 ? 5 * kSecond : 0);
  while (MonotonicNow() < patience) {
    if (Interruption::requested()) return;
    SleepFor(20 * kMillisecond);
  }
  Complain(absl::StrCat(
      rank > 0 ? absl::StrCat("rank ", rank, " on ", HostName(), ": ") : "",
      status.message()));
}

}  // namespace

int Conclude(const absl::StatusOr<int>& result) {
  if (!result.ok()) ComplainOnce(result.status());
  if (Interruption::requested()) return 128 + Interruption::signal();
  if (result.ok()) return *result;
  return absl::IsInvalidArgument(result.status()) ? kExitUsage : kExitFailed;
}

}  // namespace p11bench

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  std::for_each(argv + 1, argv + argc, p11bench::HidePin);
  return p11bench::Conclude(p11bench::Dispatch(arguments));
}
