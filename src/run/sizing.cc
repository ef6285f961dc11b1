#include "src/run/sizing.h"

#include <algorithm>
#include <set>

#include "src/base/status_macros.h"
#include "src/base/stop.h"
#include "src/model/catalogue.h"
#include "src/model/parts.h"
#include "src/schedule/sweep_progress.h"

namespace p11bench {
namespace {

// With a few requests at once, a case takes about as long as its window, unless
// they make keys.
bool NeedsSizing(const Sweep& sweep) {
  constexpr int kLargeBurst = 10;
  const Load& load = sweep.base.load;
  // Who asks for no warm-up gets no load that is not measured.
  return load.kind == LoadKind::kBurst && load.warmup > 0 &&
         (std::ranges::max(sweep.levels) >= kLargeBurst ||
          FindAlgorithm(sweep.base.task.algorithm)->Has(Algorithm::kMakesKeys));
}

// Bursts grow until they show the most that the source serves at once, or that
// even the largest will fit into the window.
absl::StatusOr<Pace> PaceOf(const Sweep& sweep, int64_t most_keys,
                            SupervisedSource& source, CarriedErrors& errors) {
  const double largest = sweep.base.load.kind == LoadKind::kRate || sweep.search
                             ? 1
                             : std::ranges::max(sweep.levels);
  Trial trial{.id = sweep.base, .source_index = sweep.source_index};
  trial.id.task = WithFewKeys(trial.id.task, most_keys);
  trial.id.load = {.iterations = 1,
                   .max_rate = sweep.base.load.max_rate,
                   .needs_one_runner = sweep.base.load.needs_one_runner};
  Pace pace;
  double growth = 1;
  for (double size = 1;; size = std::min(largest, size * growth)) {
    trial.id.load = trial.id.load.AtLevel(size);
    ASSIGN_OR_RETURN(const CombinedObservation burst, source.Measure(trial));
    const Measurement& measurement = burst.total.measurement;
    errors.Keep(sweep.base, measurement.whole);
    const double seconds = ToSeconds(std::max(measurement.window, burst.span));
    if (size == 1) {
      pace.request_seconds = seconds;
      // Slow requests make too large a step costly.
      growth = seconds < 0.05 ? 12 : 4;
    }
    pace.computes_on_client = burst.total.computes_on_client;
    const double before = std::exchange(
        pace.per_second, std::max(pace.per_second, size / seconds));
    if (size >= largest || pace.per_second < before * growth / 2 ||
        pace.BurstSeconds(largest) < ToSeconds(sweep.base.load.duration) / 5)
      return pace;
  }
}

}  // namespace

Forecast TypicalForecast(const Sources& sources, int cores) {
  std::vector<bool> in_process;
  for (const SupervisedSource& source : sources)
    in_process.push_back(source.spec().Has(SourceDescriptor::kInProcess) ||
                         source.spec().Has(SourceDescriptor::kHasNoBuffers));
  return {in_process, cores};
}

void SizeUp(const Plan& plan, const Results& results, bool every_task,
            Sources& sources, Forecast& forecast, ResultsKeeper& keeper,
            CarriedErrors& errors,
            const std::function<void(const std::string&)>& doing) {
  for (const SweepGroup& group : plan.groups) {
    for (const Sweep& sweep : group) {
      if (Stop::requested()) return;
      if (!(every_task || NeedsSizing(sweep)) || forecast.Knows(sweep) ||
          results.WrongBytesOf(sweep.base) != nullptr ||
          !SweepProgress(sweep).Next(results))
        continue;
      doing(sweep.base.SweepName());
      SupervisedSource& source = sources[sweep.source_index];
      // Many keys can slow a request down, but the estimate must not wait long
      // for them.
      std::set<std::string> none;
      const absl::StatusOr<Pace> pace =
          PaceOf(sweep, forecast.KeySeconds(sweep, none) < 3 ? kMaxKeys : 1,
                 source, errors);
      if (pace.ok()) {
        forecast.Learn(sweep, *pace);
      } else if (absl::IsUnimplemented(pace.status())) {
        forecast.RuleOut(sweep);
      } else if (!absl::IsResourceExhausted(pace.status())) {
        keeper.AddEarlyFailure(sweep, pace.status());
      }
    }
  }
}

}  // namespace p11bench
