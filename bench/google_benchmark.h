// All use of Google Benchmark: it hosts each case in the runner, filters names
// and describes the machine.

#ifndef P11BENCH_BENCH_GOOGLE_BENCHMARK_H_
#define P11BENCH_BENCH_GOOGLE_BENCHMARK_H_

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "src/results/json.h"
#include "src/run/case_runner.h"

namespace p11bench {

// A BenchmarkHost.
CpuUse RunAsBenchmark(const std::string& name,
                      const std::function<void(const WindowHook&)>& body);

Json MachineContext();

}  // namespace p11bench

#endif  // P11BENCH_BENCH_GOOGLE_BENCHMARK_H_
