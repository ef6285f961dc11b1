#include "bench/google_benchmark.h"

#include <benchmark/benchmark.h>

#include <sstream>

#include "absl/strings/str_split.h"
#include "src/base/errors.h"
#include "src/base/files.h"
#include "src/base/text.h"

namespace p11bench {
namespace {

// Keeps what the library would print.
class CapturingReporter : public benchmark::BenchmarkReporter {
 public:
  CapturingReporter() {
    SetOutputStream(&output);
    SetErrorStream(&errors);
  }

  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& runs) override {
    use = {runs.front().cpu_accumulated_time,
           runs.front().real_accumulated_time};
  }

  std::ostringstream output;
  std::ostringstream errors;
  CpuUse use;
};

// The library keeps the pointer to the program's name.
void Initialize(std::vector<std::string> flags) {
  static auto& program = *new std::string(ExecutablePath());
  std::vector<char*> arguments = {program.data()};
  for (std::string& flag : flags) arguments.push_back(flag.data());
  int count = static_cast<int>(arguments.size());
  benchmark::Initialize(&count, arguments.data());
}

}  // namespace

CpuUse RunAsBenchmark(const std::string& name,
                      const std::function<void(const WindowHook&)>& body) {
  // One iteration and one repetition: the engine counts requests, and the
  // library's own repetitions abort when their counts differ or one fails.
  benchmark::ClearRegisteredBenchmarks();
  benchmark::RegisterBenchmark(name.c_str(),
                               [&](benchmark::State& state) {
                                 // The loop's first turn starts the library's
                                 // timers and its second stops them.
                                 int turns = 0;
                                 const auto turn = [&](bool /*open*/) {
                                   ++turns;
                                   state.KeepRunning();
                                 };
                                 body(turn);
                                 while (turns < 2) turn(false);
                               })
      ->Iterations(1)
      ->UseRealTime()
      ->MeasureProcessCPUTime();
  Initialize({});
  CapturingReporter reporter;
  benchmark::RunSpecifiedBenchmarks(&reporter, "all");
  return reporter.use;
}

Json MachineContext() {
  Initialize({});
  std::ostringstream text;
  benchmark::JSONReporter reporter;
  reporter.SetOutputStream(&text);
  reporter.ReportContext(benchmark::BenchmarkReporter::Context());
  reporter.Finalize();
  const Json file = Parse(text.str());
  return file.contains("context") ? file["context"] : Json::object();
}

}  // namespace p11bench
