// Finds out how fast the sources are, so that a run's length is known.

#ifndef P11BENCH_SRC_RUN_SIZING_H_
#define P11BENCH_SRC_RUN_SIZING_H_

#include <functional>
#include <string>
#include <vector>

#include "src/config/plan.h"
#include "src/model/results.h"
#include "src/run/joint_trial.h"
#include "src/run/results_keeper.h"
#include "src/run/sources.h"
#include "src/schedule/forecast.h"

namespace p11bench {

Forecast TypicalForecast(const Sources& sources, int cores);

// Makes the keys, and times a few small bursts of each task whose speed
// sets the run's length, or of `every_task`. `doing` is told each one's name.
void SizeUp(const Plan& plan, const Results& results, bool every_task,
            Sources& sources, Forecast& forecast, ResultsKeeper& keeper,
            CarriedErrors& errors,
            const std::function<void(const std::string&)>& doing);

}  // namespace p11bench

#endif  // P11BENCH_SRC_RUN_SIZING_H_
