#include "src/schedule/cross_checks.h"

#include <algorithm>
#include <map>
#include <string>

#include "src/judge/bottlenecks.h"
#include "src/judge/diagnosis.h"
#include "src/judge/saturation.h"
#include "src/judge/thresholds.h"
#include "src/model/parts.h"
#include "src/schedule/saturation.h"

namespace p11bench {
namespace {

Trial TrialOf(const Sweep& sweep, const Load& load, SearchRole role) {
  Trial trial{
      .id = sweep.base,
      .source_index = sweep.source_index,
      .search = role,
      .patience = {.may_run_on = sweep.patience.may_run_on,
                   .allows_busy_client = sweep.patience.allows_busy_client}};
  trial.id.load = load;
  return trial;
}

// To be much surer than the peak that it is held against would tell nothing.
double LeewayBeside(const Saturation& saturation) {
  return std::max(1.0, 1.5 * ReadingOf(saturation.rows).doubt / kAlike);
}

bool IsDone(const Trial& trial, const Results& results) {
  return !results.Repetitions(trial.Name()).empty() ||
         results.IsFailed(trial.Name());
}

// The user's cap is for a device that must be spared, so it gets neither check.
bool HasLevelledOff(const Sweep& sweep, const Saturation& saturation) {
  return saturation.limited_by == LimitedBy::kDevice &&
         sweep.base.load.max_rate == 0 && !sweep.base.load.needs_one_runner &&
         !saturation.rows.front()->details.computes_on_client &&
         saturation.rows.front()->search != SearchRole::kNone;
}

}  // namespace

std::optional<Trial> TwoProcessTrial(const std::vector<Sweep>& sweeps,
                                     const Results& results) {
  // A library that lets this task's requests through has room for the others'.
  std::optional<Trial> widest;
  double most_in_service = 0;
  for (const Sweep& sweep : sweeps) {
    const Saturation saturation = SaturationOf(sweep.base, results);
    // A brief trial may have run on credit that came back, so a gain is tried
    // again at full length.
    const Point& shared = saturation.two_processes;
    if (!shared.empty()) {
      if (!GotMore(saturation) ||
          results.Repetitions(shared.front()->name).size() > 1)
        return std::nullopt;
      Trial again = TrialOf(sweep,
                            HeldLoadOf(*saturation.rows.front())
                                .AtLevel(shared.front()->id.load.level()),
                            SearchRole::kTwoProcesses);
      again.repetition = 1;
      again.patience.leeway = LeewayBeside(saturation);
      return results.IsFailed(again.Name()) ? std::nullopt
                                            : std::optional(again);
    }

    // Many keys would all have to be made again.
    if (!HasLevelledOff(sweep, saturation) || ManyKeysOf(sweep.base.task) > 0 ||
        saturation.in_service() <= most_in_service)
      continue;
    most_in_service = saturation.in_service();
    Load load = HeldLoadOf(*saturation.rows.front());
    load.concurrency = saturation.threads_that_queue;
    const Nanos round = FromSeconds(load.level() / saturation.items_per_second);
    load.warmup =
        std::min(load.warmup, std::max(load.duration / 24, 3 * round / 2));
    load.duration = std::min(load.duration,
                             std::max(load.duration / 6, kFewestTurns * round));
    widest = TrialOf(sweep, load, SearchRole::kTwoProcesses);
    widest->patience.leeway = LeewayBeside(saturation);
    widest->rate_to_beat = (1 + 2 * kProcessGain) * saturation.items_per_second;
  }
  return widest && !IsDone(*widest, results) ? widest : std::nullopt;
}

std::optional<Trial> DiagnosisTrial(const Sweep& sweep, bool has_sessions,
                                    const Results& results) {
  Trial trial{.id = IdleCallsLike(sweep.base),
              .source_index = sweep.source_index,
              .search = SearchRole::kDiagnosis};
  trial.id.load.duration = 100 * kMillisecond;
  trial.id.load.iterations = kFewestTurns;
  if (has_sessions && FillsDevice(sweep.base.source, results) &&
      !IsDone(trial, results))
    return trial;
  const std::optional<EngineGuess> guess =
      GuessEngines(sweep.base.source, results);
  if (!guess || static_cast<double>(guess->engines) >= sweep.most_users)
    return std::nullopt;
  for (const int64_t size : {guess->engines, guess->engines + 1}) {
    trial.id = guess->Burst(size);
    // A tenth of a second, after one burst to warm up where that is quick.
    const int64_t bursts =
        std::min<int64_t>(std::llround(1e5 / guess->latency), 20);
    trial.id.load.iterations = std::max<int64_t>(1, bursts);
    trial.id.load.warmup = bursts > 0 ? kMillisecond : 0;
    if (!IsDone(trial, results)) return trial;
  }
  return std::nullopt;
}

std::vector<std::vector<Trial>> DirectCallerTrials(
    const std::vector<Sweep>& sweeps, const Results& results) {
  std::map<std::string, const Sweep*> by_name;
  for (const Sweep& sweep : sweeps) by_name[sweep.base.SweepName()] = &sweep;
  const std::vector<Curve> curves = CurvesOf(results);
  std::vector<std::vector<Trial>> all;
  for (const auto& [service_curve, hsm_curve] :
       ServicesAndHsms(curves, results)) {
    const Sweep* service = by_name[service_curve->name];
    const Sweep* hsm = by_name[hsm_curve->name];
    if (service == nullptr || hsm == nullptr) continue;
    const Saturation saturation = SaturationOf(service->base, results);
    if (!HasLevelledOff(*service, saturation)) continue;
    const Load peak = HeldLoadOf(*saturation.rows.front());
    const Load lone = peak.AtLevel(1);
    const Trial alone = TrialOf(*hsm, lone, SearchRole::kPeakStep);
    // The first is heard at once if it breaks --stop_if, and stops the second.
    std::vector<Trial> both = {TrialOf(*hsm, lone, SearchRole::kBeside),
                               TrialOf(*service, peak, SearchRole::kBeside)};
    both[0].beside = service->base.source;
    both[1].beside = hsm->base.source;
    // One set-up of the HSM answers for all.
    const bool is_planned =
        std::ranges::any_of(all, [&](const std::vector<Trial>& each) {
          return each.back().Name() == both[1].Name();
        });
    if (is_planned || IsDone(both[1], results)) continue;
    if (!IsDone(alone, results)) all.push_back({alone});
    all.push_back(both);
  }
  return all;
}

}  // namespace p11bench
