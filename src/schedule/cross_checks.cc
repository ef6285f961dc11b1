#include "src/schedule/cross_checks.h"

#include <algorithm>
#include <map>
#include <string>

#include "src/judge/bottlenecks.h"
#include "src/judge/saturation.h"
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
    if (!saturation.two_processes.empty()) return std::nullopt;

    // Many keys would all have to be made again.
    if (!HasLevelledOff(sweep, saturation) || ManyKeysOf(sweep.base.task) > 0 ||
        saturation.in_service() <= most_in_service)
      continue;
    most_in_service = saturation.in_service();
    Load load = HeldLoadOf(*saturation.rows.front());
    load.concurrency = saturation.threads_that_queue;
    widest = TrialOf(sweep, load, SearchRole::kTwoProcesses);
  }
  return widest && !IsDone(*widest, results) ? widest : std::nullopt;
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
