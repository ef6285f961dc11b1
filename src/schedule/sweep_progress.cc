#include "src/schedule/sweep_progress.h"

#include <cmath>
#include <map>
#include <span>

#include "src/judge/capacity.h"
#include "src/judge/ratios.h"
#include "src/judge/saturation.h"
#include "src/judge/thresholds.h"
#include "src/schedule/saturation.h"

namespace p11bench {
namespace {

Prior PriorOf(const Sweep& sweep, const Results& results) {
  Prior prior{MeasuredSaturationOf(sweep.base, results)};
  Trial lone{.id = UsersOf(sweep.base), .search = SearchRole::kPeakStep};
  const Point& alone = results.Repetitions(lone.Name());
  if (alone.empty()) return {};
  prior.alone = EvidenceOf(*alone.front(), results);
  if (!prior.saturation.rows.empty())
    prior.held = EvidenceOf(*prior.saturation.rows.front(), results);
  return prior;
}

}  // namespace

std::optional<Trial> SweepProgress::IfMissing(const Load& load, SearchRole role,
                                              const Results& results) const {
  Trial trial{.id = sweep_.base,
              .source_index = sweep_.source_index,
              .repetitions = role == SearchRole::kStep ? 1 : sweep_.repetitions,
              .search = role,
              .slos = sweep_.slos,
              .patience = sweep_.patience,
              .required_rate = sweep_.goals.required_rate.value_or(0)};
  trial.id.load = load;
  const std::string name = trial.Name();
  const std::vector<const Record*>& done = results.Repetitions(name);
  trial.repetition = static_cast<int>(done.size());
  // A row asks for one more if its case is not yet precise enough.
  if (!done.empty())
    trial.repetitions = std::max(trial.repetitions, done.back()->repetitions);
  if (trial.repetition >= trial.repetitions || results.IsSkipped(name) ||
      results.IsFailed(name))
    return std::nullopt;
  return trial;
}

std::optional<Trial> SweepProgress::PartnerOf(const Trial& trial,
                                              const Results& results) const {
  const double level = trial.id.load.level();
  if (std::ranges::count(sweep_.levels, level) == 0) return std::nullopt;
  return IfMissing(sweep_.At(level).load, SearchRole::kNone, results);
}

std::optional<Trial> SweepProgress::Next(const Results& results, size_t skip) {
  if (sweep_.search) {
    std::optional<Trial> trial = NextOfSearch(results);
    if (!trial && results.WrongBytesOf(sweep_.base) != nullptr)
      capacities_ = CapacitiesOf(sweep_, results);
    return trial;
  }
  const size_t left = sweep_.levels.size() - levels_done_;
  for (size_t tried = 0, first = levels_done_; tried < left; ++tried) {
    const size_t index = first + (skip % left + tried) % left;
    if (std::optional<Trial> trial = IfMissing(
            sweep_.At(sweep_.levels[index]).load, SearchRole::kNone, results))
      return trial;
    if (index == levels_done_) ++levels_done_;
  }
  capacities_ = CapacitiesOf(sweep_, results);
  return std::nullopt;
}

std::vector<Capacity> SweepProgress::CapacitiesSoFar(const Results& results) {
  if (!Next(results)) return capacities_;
  if (results.WrongBytesOf(sweep_.base) != nullptr)
    return CapacitiesOf(sweep_, results);
  // A confirming run comes later, and replaces the step at its level.
  std::map<double, std::string> names;
  for (const Record& record : results.records()) {
    if (!IsPeakRun(record.search) && !record.is_aggregate() &&
        record.id.SweepName() == sweep_.base.SweepName())
      names[record.id.load.level()] = record.name;
  }
  std::vector<Capacity> capacities = capacities_;
  for (const Slo& slo : std::span(sweep_.slos).subspan(capacities.size())) {
    std::vector<JudgedLoad> loads;
    loads.reserve(names.size());
    for (const auto& [level, name] : names)
      loads.push_back(JudgeLoad(level, EvidenceOf(results, name), slo));
    Capacity capacity = BestOf(loads, sweep_.base.load.kind);
    if (!capacity.met) continue;
    capacity.unconfirmed = sweep_.search;
    if (sweep_.search) capacity.certainty = Certainty::kRough;
    capacity = WithGoals(capacity, sweep_, slo);
    capacity.remarks = {Remark::kStopped};
    capacities.push_back(capacity);
  }
  return capacities;
}

// Users who think need one more run, with as many more of them as are thinking.
std::optional<Trial> SweepProgress::ConfirmPeak(Saturation saturation,
                                                const Results& results) {
  const Load& named = sweep_.base.load;
  if (named.think > 0) {
    const double users =
        saturation.rows.front()->id.load.level() +
        std::ceil(saturation.items_per_second * ToSeconds(named.think));
    Load load = named.AtLevel(std::min(users, sweep_.levels.front()));
    load.warmup = std::max(load.warmup, named.think);
    if (std::optional<Trial> trial =
            IfMissing(load, SearchRole::kConfirm, results)) {
      trial->sought = kNoLimit;
      return trial;
    }
    const Point& rows = results.Repetitions(sweep_.At(load.level()).Name());
    if (rows.empty() || Fails(rows)) return std::nullopt;
    if (ThroughputOf(rows) < kNearThePeak * saturation.items_per_second)
      saturation.limited_by = LimitedBy::kLoadLimit;
    saturation.rows = rows;
    saturation.items_per_second = ThroughputOf(rows);
  }
  capacities_ = {WithGoals(CapacityOf(saturation), sweep_, kNoLimit)};
  return std::nullopt;
}

std::optional<Trial> SweepProgress::NextOfSearch(const Results& results) {
  if (sweep_.SeeksPeak() && capacities_.empty()) {
    if (std::optional<Trial> trial = NextToSaturate(sweep_, results))
      return trial;
    const Saturation saturation = MeasuredSaturationOf(sweep_.base, results);
    if (!saturation.rows.empty()) return ConfirmPeak(saturation, results);
  }
  for (; capacities_.size() < sweep_.slos.size(); search_.reset()) {
    const Slo& slo = sweep_.slos[capacities_.size()];
    if (!search_) {
      const Prior prior = PriorOf(sweep_, results);
      if (!(prior.alone && MissesAlone(*prior.alone, slo))) {
        if (std::optional<Trial> trial = NextToSaturate(sweep_, results))
          return trial;
      }
      search_.emplace(sweep_.At(sweep_.levels.front()).load, slo, prior,
                      sweep_.patience.may_run_on);
    }
    while (const std::optional<LimitSearch::Step> step = search_->Next()) {
      const SearchRole role =
          step->confirming ? SearchRole::kConfirm : SearchRole::kStep;
      if (std::optional<Trial> trial = IfMissing(step->load, role, results)) {
        trial->sought = slo;
        trial->is_guided = step->is_guided;
        return trial;
      }
      const std::string name =
          Trial{.id = sweep_.At(step->load.level()), .search = role}.Name();
      // A load that breaks the source bounds the search, unless no load works.
      measured_a_step_ |= !results.Repetitions(name).empty();
      if (!measured_a_step_ || results.IsSkipped(name) ||
          results.WrongBytesOf(sweep_.base) != nullptr)
        return std::nullopt;
      search_->Take(EvidenceOf(results, name));
    }
    capacities_.push_back(WithGoals(search_->Answer(), sweep_, slo));
  }
  return std::nullopt;
}

}  // namespace p11bench
