#ifndef P11BENCH_SRC_RUN_RUNNER_H_
#define P11BENCH_SRC_RUN_RUNNER_H_

#include "src/run/case_runner.h"

namespace p11bench {

// The hidden command that makes this program a runner.
inline constexpr char kRunnerCommand[] = "internal-runner";

// The process that loads one source, and serves its supervisor until told to
// close. It never returns.
[[noreturn]] void RunnerMain(const BenchmarkHost& host);

}  // namespace p11bench

#endif  // P11BENCH_SRC_RUN_RUNNER_H_
