#ifndef P11BENCH_SRC_RUNNER_RUNNER_H_
#define P11BENCH_SRC_RUNNER_RUNNER_H_

#include "src/runner/case_runner.h"

namespace p11bench {

// The process that loads one source, and serves its supervisor until told to
// close.
[[noreturn]] void RunnerMain(const BenchmarkHost& host);

}  // namespace p11bench

#endif  // P11BENCH_SRC_RUNNER_RUNNER_H_
