#include "src/run/series_job.h"

#include <cmath>

#include "src/model/units.h"

namespace p11bench {
namespace {

Evidence EvidenceOf(const Json& row) {
  Evidence evidence{.latency = HistogramOf(row, "latency_histogram"),
                    .unfinished = HistogramOf(row, "unfinished_histogram")};
  evidence.latency.SetExactFigures(
      0, std::llround(row["latency_max_us"].get<double>() * kMicrosecond),
      evidence.latency.sum());
  evidence.window_errors = row["window_errors"];
  evidence.items_per_second = row["items_per_second"];
  evidence.service_us = row["service_mean_us"];
  evidence.client_saturated = HasWarning(row, "client-saturated");
  evidence.cpu_bound = row["computes_on_client"] == true &&
                       row["cpu_utilization"] >= kSaturatedUtilization;
  const std::string limit =
      row.value("workers_limited_by", row["load"] == "rate" ? "option" : "");
  evidence.workers_full = (limit == "option" || limit == "default") &&
                          row["peak_in_flight"] >= row["workers"];
  return evidence;
}

// Of each repetition; a failed one counts as a load of nothing but errors.
std::vector<Evidence> EvidenceOf(const Results& results,
                                 const std::string& name) {
  std::vector<Evidence> evidence;
  for (const Json& row : results.WholeRepetitions(name))
    evidence.push_back(EvidenceOf(row));
  if (results.IsFailed(name)) evidence.emplace_back().window_errors = 1;
  return evidence;
}

// Sets the trial's repetition, and says whether that one is still to be done.
bool IsMissing(const Results& results, Trial& trial) {
  const std::string name = trial.Name();
  trial.repetition = static_cast<int>(results.Repetitions(name).size());
  return trial.repetition < trial.repetitions && !results.IsSkipped(name) &&
         !results.IsFailed(name);
}

}  // namespace

Trial SeriesJob::TrialOf(const Load& load, const std::string& search) const {
  Trial trial{.subject = series_.base,
              .source_index = series_.source_index,
              .repetitions = search == "step" ? 1 : series_.repetitions,
              .search = search,
              .slos = series_.slos};
  trial.subject.load = load;
  return trial;
}

std::optional<Trial> SeriesJob::Next(Results& results) {
  return series_.search ? NextOfSearch(results) : NextOfSweep(results);
}

std::optional<Trial> SeriesJob::NextOfSweep(Results& results) {
  for (; position_ < series_.levels.size(); ++position_) {
    Trial trial =
        TrialOf(series_.base.load.AtLevel(series_.levels[position_]), "");
    if (IsMissing(results, trial)) return trial;
  }
  for (const Slo& slo : series_.slos) {
    std::vector<JudgedLoad> loads;
    bool measured = false;
    for (const double level : series_.levels) {
      const std::string name = series_.At(level).Name();
      measured |= !results.Repetitions(name).empty();
      if (!results.IsSkipped(name))
        loads.push_back(JudgeLoad(level, EvidenceOf(results, name), slo));
    }
    if (measured) results.AddCapacity(CapacityEntry(slo, BestOf(loads)));
  }
  return std::nullopt;
}

std::optional<Trial> SeriesJob::NextOfSearch(Results& results) {
  for (; position_ < series_.slos.size(); ++position_, search_.reset()) {
    const Slo& slo = series_.slos[position_];
    if (!search_)
      search_.emplace(series_.base.load.AtLevel(series_.levels.front()), slo);
    while (const std::optional<CapacitySearch::Step> step = search_->Next()) {
      Trial trial = TrialOf(step->load, step->confirming ? "confirm" : "step");
      if (IsMissing(results, trial)) return trial;
      // A load that breaks the source bounds the search, unless no load works.
      measured_a_step_ |= !results.Repetitions(trial.Name()).empty();
      if (!measured_a_step_ || results.IsSkipped(trial.Name()))
        return std::nullopt;
      search_->Take(EvidenceOf(results, trial.Name()));
    }
    results.AddCapacity(CapacityEntry(slo, search_->Answer()));
  }
  return std::nullopt;
}

Json SeriesJob::CapacityEntry(const Slo& slo, const Capacity& capacity) const {
  const bool by_rate = series_.base.load.kind == LoadKind::kRate;
  Json entry = IdentityOf(series_.base, series_.base.SeriesName());
  entry.erase(by_rate ? "offered_rate" : "concurrency");
  entry["slo"] = FormatSlo(slo);
  entry["met"] = capacity.met;
  entry["searched"] = series_.search;
  if (capacity.met) {
    entry["items_per_second"] = capacity.items_per_second;
    entry[by_rate ? "max_rate" : "max_concurrency"] =
        by_rate ? Json(capacity.max_level)
                : Json(std::llround(capacity.max_level));
  }
  entry["limited_by"] = capacity.limited_by;
  if (!capacity.note.empty()) entry["note"] = capacity.note;
  if (series_.required_rate) {
    entry["required_rate"] = *series_.required_rate;
    entry["required_rate_met"] =
        capacity.met && capacity.items_per_second >= *series_.required_rate;
  }
  if (series_.per_person_rate) {
    entry["per_person_rate"] = *series_.per_person_rate;
    if (capacity.met)
      entry["people_supported"] = static_cast<int64_t>(
          capacity.items_per_second / *series_.per_person_rate + 1e-6);
  }
  return entry;
}

Nanos SeriesJob::Estimate(const Series& series, const Results& results) {
  constexpr int kTypicalSteps = 12;
  const Load& load = series.base.load;
  Nanos total = 0;
  if (series.search) {
    for (const Slo& slo : series.slos)
      total += kTypicalSteps * CapacitySearch::ShortStep(load, slo).Length() +
               series.repetitions * load.Length();
    return total;
  }
  for (const std::string& name : series.Names()) {
    if (!results.IsSkipped(name))
      total += (series.repetitions - std::ssize(results.Repetitions(name))) *
               load.Length();
  }
  return total;
}

}  // namespace p11bench
