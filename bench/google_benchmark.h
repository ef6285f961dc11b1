// All use of Google Benchmark: it hosts each case in the runner, and describes
// the machine.

#ifndef P11BENCH_BENCH_GOOGLE_BENCHMARK_H_
#define P11BENCH_BENCH_GOOGLE_BENCHMARK_H_

#include <functional>
#include <string>

#include "src/base/clock.h"

namespace p11bench {

// The library reads its BENCHMARK_* variables while it loads, and prints errors
// for values that only later versions know. So they are hidden from it, until
// main calls this.
void RestoreBenchmarkVariables();

// A BenchmarkHost.
void RunAsBenchmark(const std::string& name,
                    const std::function<Nanos()>& run_load);

// For Context::verbatim.
std::string MachineContext();

}  // namespace p11bench

#endif  // P11BENCH_BENCH_GOOGLE_BENCHMARK_H_
