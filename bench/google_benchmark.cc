#include "bench/google_benchmark.h"

#include <benchmark/benchmark.h>
#include <unistd.h>

#include <array>
#include <sstream>

#include "src/base/files.h"
#include "src/output/json/results.h"

namespace p11bench {
namespace {

// Runs before any library is ready, so it calls none.
__attribute__((no_sanitize("address", "undefined"))) void ReplaceFirstLetter(
    char** variables, char from, char to) {
  for (; *variables != nullptr; ++variables) {
    const char* rest = "ENCHMARK_";
    if (**variables != from) continue;
    for (const char* letter = *variables + 1; *rest != '\0' && *letter == *rest;
         ++letter)
      ++rest;
    if (*rest == '\0') **variables = to;
  }
}

void HideVariables(int /*argc*/, char** /*argv*/, char** variables) {
  ReplaceFirstLetter(variables, 'B', '?');
}
__attribute__((used, section(".preinit_array"))) const auto kHideVariables =
    &HideVariables;

// The supervisor reports, since it merges the figures of several runners.
class SilentReporter : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& /*runs*/) override {}
};

// The library keeps the pointer to the program's name.
void Initialize() {
  static auto& program = *new std::string(ExecutablePath());
  std::array<char*, 2> arguments = {program.data(), nullptr};
  int count = 1;
  benchmark::Initialize(&count, arguments.data());
}

}  // namespace

void RestoreBenchmarkVariables() { ReplaceFirstLetter(environ, '?', 'B'); }

void RunAsBenchmark(const std::string& name,
                    const std::function<Nanos()>& run_load) {
  // An iteration is a whole load. The library's own search for a count would
  // repeat loads on the device, and its repetitions abort when one fails.
  benchmark::ClearRegisteredBenchmarks();
  benchmark::RegisterBenchmark(
      name.c_str(),
      [&](benchmark::State& state) {
        while (state.KeepRunning())
          state.SetIterationTime(ToSeconds(run_load()));
      })
      ->Iterations(1)
      ->UseManualTime();
  Initialize();
  SilentReporter reporter;
  benchmark::RunSpecifiedBenchmarks(&reporter, "all");
}

std::string MachineContext() {
  Initialize();
  std::ostringstream text;
  benchmark::JSONReporter reporter;
  reporter.SetOutputStream(&text);
  reporter.ReportContext(benchmark::BenchmarkReporter::Context());
  reporter.Finalize();
  return ContextOf(text.str());
}

}  // namespace p11bench
