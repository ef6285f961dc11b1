#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <iostream>
#include <new>
#include <sstream>

#include "bench/commands.h"
#include "bench/google_benchmark.h"
#include "src/base/clock.h"
#include "src/base/errors.h"
#include "src/base/files.h"
#include "src/base/machine.h"
#include "src/base/status_macros.h"
#include "src/base/stop.h"
#include "src/base/text.h"
#include "src/config/command_line.h"
#include "src/link/credentials.h"
#include "src/link/ranks.h"
#include "src/output/console.h"
#include "src/runner/runner.h"

namespace p11bench {
namespace {

// The first signal asks for an orderly stop, and a second ends the program;
// its runners then clean up alone. A launcher can deliver one signal twice.
void OnSignal(int signal) {
  static std::atomic<Nanos> first = kNever;
  if (first == kNever) first = MonotonicNow();
  if (MonotonicNow() - first > 100 * kMillisecond) _exit(128 + signal);
  Stop::RequestBySignal(signal);
}

void CatchSignals() {
  struct sigaction action {};
  action.sa_handler = &OnSignal;
  for (const int signal : {SIGINT, SIGTERM})
    sigaction(signal, &action, nullptr);
  // Under nohup, a lost terminal must not end the run.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN)
    sigaction(SIGHUP, &action, nullptr);
  // A closed pipe or a file size limit is an error to handle, not a reason to
  // die.
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
}

// A closed one would be reused for a file or a socket. Writes to it still fail.
void ReserveStandardDescriptors() {
  for (int descriptor = 0; descriptor <= STDERR_FILENO; ++descriptor) {
    if (fcntl(descriptor, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
}

// Commands print their data to std::cout, which holds it here until they end,
// so that one place sees whether it could be written.
std::stringbuf& PendingOutput() {
  static auto& pending = *new std::stringbuf;
  return pending;
}

absl::Status WritePendingOutput() {
  const std::string text = PendingOutput().str();
  PendingOutput().str("");
  // A reader such as `head` that has seen enough is no error.
  if (Ranks::LaunchedRank() > 0 || WriteAll(STDOUT_FILENO, text) ||
      errno == EPIPE)
    return absl::OkStatus();
  return Failure("cannot write to standard output: ", std::strerror(errno));
}

// It would otherwise be refused as an unknown source.
absl::Status CheckIsNoMisspeltCommand(const std::string& word) {
  if (word.starts_with('-')) return absl::OkStatus();
  const std::string suggestion =
      Suggestion(word, {"run", "profile", "probe", "clean", "summary", "report",
                        "compare", "help", "--version"});
  return suggestion.empty() ? absl::OkStatus()
                            : UsageError("unknown command ", Quoted(word),
                                         suggestion, "; see p11bench --help");
}

absl::StatusOr<int> Dispatch(const std::vector<std::string>& arguments) {
  const std::string first = arguments.empty() ? "" : arguments.front();
  if (first == kRunnerCommand) RunnerMain(&RunAsBenchmark);
  std::cout.rdbuf(&PendingOutput());
  const bool named = first == "run" || first == "profile" || first == "probe" ||
                     first == "clean";
  const bool reads_files =
      first == "summary" || first == "report" || first == "compare";
  const auto has = [&](const char* word) {
    return std::count(arguments.begin(), arguments.end(), word) > 0;
  };
  const bool wants_full_help =
      has("--help-all") || has("--help_all") || (first == "help" && has("all"));
  // Under mpirun only a run needs every rank; one wrong PIN must not become
  // many.
  const bool only_tells = wants_full_help || first == "help" || has("--help") ||
                          has("-h") || has("--version");
  if (Ranks::LaunchedRank() > 0 &&
      (only_tells || first == "probe" || first == "clean" || reads_files))
    return 0;
  if (reads_files && (has("--help") || has("-h"))) {
    PrintFileCommandHelp(first);
    return 0;
  }
  if (reads_files) {
    std::signal(SIGPIPE, SIG_IGN);  // The exit status must still be the gate's.
    return (first == "summary" ? SummaryCommand
            : first == "report"
                ? ReportCommand
                : CompareCommand)({arguments.begin() + 1, arguments.end()});
  }
  if (has("--version")) {
    std::cout << "p11bench " << P11BENCH_VERSION << "\n";
    return 0;
  }
  if (only_tells) {
    (wants_full_help ? PrintFullHelp : PrintShortHelp)();
    return 0;
  }
  if (!named) RETURN_IF_ERROR(CheckIsNoMisspeltCommand(first));

  ASSIGN_OR_RETURN(Invocation invocation,
                   ReadInvocation(arguments, named ? 1 : 0,
                                  first == "probe" || first == "clean"
                                      ? Assignments()
                                      : FlagsFromEnvironment()));
  ASSIGN_OR_RETURN(const bool listed, ListIfAsked(invocation.settings));
  if (listed) return 0;
  if (std::ranges::any_of(invocation.sources, [](const SourceSpec& source) {
        return !source.descriptor->secrets.empty();
      }))
    RETURN_IF_ERROR(Ranks::CheckIsNoStrayCopy());
  // Whoever gives one of these counts on it to spare the token.
  for (const char* flag : {"dry_run", "max_rate", "stop_if"}) {
    if ((first == "probe" || first == "clean") &&
        Assigns(invocation.flags, flag))
      return UsageError("--", flag, " cannot be honoured by ", first,
                        ", since it applies only to a run; leave it out");
  }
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
    if (Stop::signal() != 0) return;
    SleepFor(20 * kMillisecond);
  }
  Complain(absl::StrCat(
      rank > 0 ? absl::StrCat("rank ", rank, " on ", HostName(), ": ") : "",
      status.message()));
}

}  // namespace

int Conclude(absl::StatusOr<int> result) {
  if (const absl::Status written = WritePendingOutput();
      !written.ok() && result.ok())
    result = written;
  if (!result.ok()) ComplainOnce(result.status());
  if (Stop::signal() != 0) return 128 + Stop::signal();
  if (result.ok()) return *result;
  return absl::IsInvalidArgument(result.status()) ? kExitUsage : kExitFailed;
}

}  // namespace p11bench

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  p11bench::Credentials::Conceal(argc, argv);
  p11bench::RestoreBenchmarkVariables();
  p11bench::ReserveStandardDescriptors();
  std::set_new_handler([] {
    p11bench::WriteAll(STDERR_FILENO, "p11bench: out of memory\n");
    _exit(p11bench::kExitFailed);
  });
  return p11bench::Conclude(p11bench::Dispatch(arguments));
}
