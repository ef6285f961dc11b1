// --dry_run: what a run would ask of each source.

#ifndef P11BENCH_BENCH_DRY_RUN_H_
#define P11BENCH_BENCH_DRY_RUN_H_

#include <string>

#include "src/config/plan.h"
#include "src/model/results.h"
#include "src/run/sources.h"
#include "src/schedule/forecast.h"

namespace p11bench {

// `results` are those that --resume already has, and `scale` is the time
// budget's.
std::string DryRunText(const Plan& plan, const Sources& sources,
                       const Forecast& forecast, const Results& results,
                       double scale);

}  // namespace p11bench

#endif  // P11BENCH_BENCH_DRY_RUN_H_
