#include "src/run/sizing.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "src/base/status_macros.h"
#include "src/base/stop.h"
#include "src/model/catalogue.h"
#include "src/model/parts.h"
#include "src/schedule/saturation.h"
#include "src/schedule/sweep_progress.h"

namespace p11bench {
namespace {

// With a few requests at once, a case takes about as long as its window, unless
// they make keys. The loads of a profile or a search follow the source's
// speed.
bool NeedsSizing(const Sweep& sweep) {
  constexpr int kLargeBurst = 10;
  const Load& load = sweep.base.load;
  // Who asks for no warm-up gets no load that is not measured.
  if (load.warmup == 0) return false;
  if (load.kind != LoadKind::kBurst) return sweep.search || sweep.is_profile();
  return std::ranges::max(sweep.levels) >= kLargeBurst ||
         FindAlgorithm(sweep.base.task.algorithm)->Has(Algorithm::kMakesKeys);
}

// No more at once than the sweep itself may send.
double LargestBurst(const Sweep& sweep, const Results& results) {
  const Load& load = sweep.base.load;
  const std::optional<Load> heaviest = HeaviestFor(sweep, results);
  if (load.kind == LoadKind::kBurst) return std::ranges::max(sweep.levels);
  return heaviest && heaviest->max_rate == 0
             ? std::min(1000.0, heaviest->level())
             : 1;
}

// `around` is the time that it took to get ready for it, and to check it.
void NoteBurst(const Trial& trial, const Observation& burst, double seconds,
               double around, Pace& pace) {
  constexpr int kManyWorkers = 64;
  const int workers = burst.measurement.workers;
  pace.computes_on_client = burst.computes_on_client;
  if (burst.worker_limit != WorkerLimit::kNone) pace.most_workers = workers;
  if (trial.id.load.concurrency == 1) {
    double mean = 0;
    for (const Part& part :
         burst.parts.empty() ? std::vector<Part>() : PartsOf(trial.id.task)) {
      const double own = ToSeconds(burst.parts.at(part.key).quickest);
      if (own > 0)
        mean += part.share * (pace.part_seconds[part.key] =
                                  own + ToSeconds(trial.id.task.added_rtt));
    }
    seconds = pace.request_seconds = mean > 0 ? mean : seconds;
    pace.first_seconds = around;
    pace.trial_seconds += pace.request_seconds;
  } else if (workers < kManyWorkers) {
    if (trial.id.load.max_rate == 0) pace.trial_seconds = around;
  } else if (trial.id.load.max_rate == 0) {
    pace.worker_seconds = std::max(0.0, around - pace.trial_seconds) / workers;
  }
  // A few requests of a mix may be quicker or slower than its usual ones.
  double requests = trial.id.load.level();
  if (requests > 1 && !pace.part_seconds.empty()) {
    requests = 0;
    for (const auto& [part, tally] : burst.measurement.parts)
      requests += static_cast<double>(tally.requests()) *
                  pace.part_seconds[part] / pace.request_seconds;
  }
  pace.per_second = std::max(pace.per_second, requests / seconds);
}

// Bursts grow until their requests queue, or it is clear that even the largest
// will be brief.
absl::StatusOr<Pace> PaceOf(const Sweep& sweep, double largest,
                            int64_t most_keys, SupervisedSource& source,
                            CarriedErrors& errors) {
  Trial trial{.id = sweep.base, .source_index = sweep.source_index};
  trial.id.task = WithFewKeys(trial.id.task, most_keys);
  trial.id.load = {.iterations = 1,
                   .max_rate = sweep.base.load.max_rate,
                   .needs_one_runner = sweep.base.load.needs_one_runner};
  Pace pace;
  for (double size = 1;;) {
    trial.id.load = trial.id.load.AtLevel(size);
    const Nanos start = MonotonicNow();
    ASSIGN_OR_RETURN(const CombinedObservation burst, source.Measure(trial));
    const Measurement& measurement = burst.total.measurement;
    errors.Keep(sweep.base, measurement.whole);
    const double seconds = ToSeconds(std::max(measurement.window, burst.span));
    NoteBurst(trial, burst.total, seconds,
              ToSeconds(MonotonicNow() - start) - seconds, pace);
    // Slow requests make too large a step costly, and its queue must not break
    // --stop_if.
    const double next = std::min(
        {largest,
         std::floor(size * std::clamp(0.3 / pace.request_seconds, 3.0, 12.0)),
         std::floor(pace.per_second *
                    ToSeconds(sweep.patience.longest_latency) / 2)});
    if (next <= size || measurement.whole.Errors() > 0 ||
        (size > 1 && seconds > 2.5 * pace.request_seconds &&
         pace.per_second * pace.request_seconds < size / 2) ||
        pace.BurstSeconds(largest) < 0.02)
      break;
    size = next;
  }
  // One request at a time says nothing of what more would get.
  if (largest == 1 && !pace.computes_on_client) pace.per_second = kMaxRate;
  return pace;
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
      const absl::StatusOr<Pace> pace = PaceOf(
          sweep, LargestBurst(sweep, results),
          forecast.KeySeconds(sweep, none) < 3 ? kMaxKeys : 1, source, errors);
      if (pace.ok()) {
        forecast.Learn(sweep, *pace);
      } else if (absl::IsUnimplemented(pace.status())) {
        forecast.Learn(sweep, std::nullopt);
      } else if (!absl::IsResourceExhausted(pace.status())) {
        keeper.AddEarlyFailure(sweep, pace.status());
      }
    }
  }
}

}  // namespace p11bench
