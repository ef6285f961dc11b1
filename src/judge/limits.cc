#include "src/judge/limits.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "absl/strings/str_join.h"
#include "src/judge/client.h"
#include "src/judge/thresholds.h"
#include "src/model/parts.h"

namespace p11bench {
namespace {

Evidence OwnEvidence(const Record& record) {
  const Details& details = record.details;
  Evidence evidence{.latency = HistogramOf(details.latencies),
                    .unfinished = HistogramOf(details.unfinished_ages)};
  if (record.latency.max)
    evidence.latency.SetExactFigures(
        0, std::llround(*record.latency.max * kMicrosecond),
        evidence.latency.sum());
  evidence.window_errors = details.window_errors;
  evidence.items_per_second = record.items_per_second;
  evidence.service_us = record.service.mean.value_or(0);
  evidence.incomplete = evidence.latency.count() < details.requests;
  evidence.steadiness = details.steadiness;
  evidence.wanders = details.backlog_wanders;
  evidence.client_saturated = details.conditions.client_saturated;
  evidence.client_busy = details.conditions.client_busy;
  evidence.client_paused = details.client_paused > 0;
  evidence.held = details.conditions.held_to_rate;
  evidence.much_paused = WasMuchPaused(details);
  evidence.cpu_bound = details.computes_on_client && !evidence.client_busy &&
                       details.cpu_utilization >= kSaturatedUtilization;
  // A rate's workers are as many as the user allowed to be in flight.
  const bool could_have_more = details.worker_limit == WorkerLimit::kOption ||
                               details.worker_limit == WorkerLimit::kDefault ||
                               details.worker_limit == WorkerLimit::kLogin ||
                               (details.worker_limit == WorkerLimit::kNone &&
                                record.id.load.kind == LoadKind::kRate);
  evidence.workers_full =
      could_have_more && details.peak_in_flight >= details.workers;
  return evidence;
}

Evidence WithParts(
    const Record& record,
    const std::function<const Record*(const std::string&)>& find) {
  const Evidence alone = OwnEvidence(record);
  Evidence whole = alone;
  int64_t unclaimed_errors = whole.window_errors;
  bool has_rows = false;
  for (const auto& [key, task, share] : PartsOf(record.id.task)) {
    if (share == 0) continue;  // A step is quicker than its request.
    const Record* row = find(
        TrialOfPart({.id = record.id, .search = record.search}, key).Name());
    has_rows |= row != nullptr;
    // Whether the load was steady, or the client busy, is the same for all.
    const Evidence own = row != nullptr ? OwnEvidence(*row) : Evidence();
    Evidence& part = whole.parts.emplace_back(alone);
    part.latency = own.latency;
    part.unfinished = own.unfinished;
    part.window_errors = own.window_errors;
    part.service_us = own.service_us;
    part.incomplete = own.incomplete;
    part.part = PartName(task);
    part.share = share;
    part.slos = task.slos;
    unclaimed_errors -= own.window_errors;
  }
  // A part that never succeeded has no row to hold its errors.
  for (Evidence& part : whole.parts) {
    if (part.latency.count() == 0) part.window_errors = unclaimed_errors;
  }
  return has_rows ? whole : alone;
}

Verdict JudgeAlone(const Evidence& evidence, const Slo& slo) {
  if (evidence.client_saturated) return Verdict::kClientSaturated;
  const auto [slow, errors, total] = MissesOf(evidence, slo);
  const double allowed =
      (100 - slo.percentile) / 100 * static_cast<double>(total) * (1 + 1e-10);
  Verdict verdict = Verdict::kMet;
  if (static_cast<double>(slow) > allowed ||
      evidence.steadiness == Steadiness::kFallingBehind) {
    verdict = Verdict::kTooSlow;
  } else if (static_cast<double>(slow + errors) > allowed) {
    verdict = Verdict::kErrors;
  } else if (evidence.steadiness == Steadiness::kUnsettled) {
    verdict = Verdict::kNotSteady;
  } else if (evidence.incomplete ||
             total < Histogram::SamplesNeeded(slo.percentile)) {
    verdict = Verdict::kTooFewSamples;
  }
  // A client can only make a source look slower. So a pass stands, and so do
  // the source's own errors.
  const bool excused =
      verdict == Verdict::kTooSlow || verdict == Verdict::kNotSteady;
  if (evidence.client_paused &&
      (excused || (evidence.much_paused && verdict != Verdict::kErrors)))
    return Verdict::kClientPaused;
  return evidence.client_busy && excused ? Verdict::kClientBusy : verdict;
}

// Even with no limit on its latency, a part must mostly succeed. The load would
// otherwise be another mix.
std::set<std::string> FailingParts(const Evidence& evidence) {
  std::set<std::string> failing;
  for (const Evidence& part : evidence.parts) {
    if (MissesOf(part, kNoLimit).Excess(kNoLimit) > 1e-6)
      failing.insert(part.part);
  }
  return failing;
}

JudgedLoad JudgeLoadAlone(double level,
                          const std::vector<const Evidence*>& repetitions,
                          const Slo& slo) {
  JudgedLoad load{.level = level};
  if (repetitions.empty()) load.verdict = Verdict::kTooFewSamples;
  const auto count = static_cast<double>(repetitions.size());
  Misses pooled;
  bool clearly_failed = false;
  bool wanders = false;
  for (const Evidence* each : repetitions) {
    const Evidence& evidence = *each;
    const Misses misses = MissesOf(evidence, slo);
    pooled = {pooled.slow + misses.slow, pooled.errors + misses.errors,
              pooled.total + misses.total};
    const bool measured = evidence.latency.count() > 0;
    clearly_failed |=
        !measured || (misses.IsClear(slo) && misses.Excess(slo) > 0);
    const double allowed = 1 - slo.percentile / 100;
    load.decisive |= static_cast<double>(misses.slow + misses.errors) >=
                         (allowed + kDecisiveShare * (1 - allowed)) *
                             static_cast<double>(misses.total) &&
                     misses.Excess(slo) > kDecisiveDeviations;
    wanders |= evidence.wanders;
    load.verdict = std::max(load.verdict, JudgeAlone(evidence, slo));
    load.items_per_second += evidence.items_per_second / count;
    if (measured)
      load.latency_us += evidence.latency.Mean() / kMicrosecond / count;
    load.service_us += evidence.service_us / count;
    load.falls_behind |= evidence.steadiness == Steadiness::kFallingBehind;
    load.disturbed |= evidence.client_busy || evidence.client_paused;
    load.cpu_bound |= evidence.cpu_bound;
    load.held |= evidence.held;
    load.workers_full |= evidence.workers_full;
  }
  load.service_is_within = load.service_us <= ToMicros(slo.limit);
  load.all_too_slow =
      std::ranges::all_of(repetitions, [&](const Evidence* evidence) {
        return evidence->latency.CountAbove(slo.limit) ==
               evidence->latency.count();
      });
  load.falls_behind &= !BlamesClient(load.verdict);
  load.clear =
      load.verdict == Verdict::kMet
          ? pooled.IsClear(slo) && !wanders
          : BlamesSource(load.verdict) && (clearly_failed || load.falls_behind);
  load.narrow = !load.clear && (wanders || pooled.slow + pooled.errors > 0);
  load.decisive = load.clear && load.verdict != Verdict::kMet &&
                  ((load.decisive && !wanders) || load.falls_behind ||
                   load.verdict == Verdict::kErrors);
  return load;
}

}  // namespace

Histogram HistogramOf(const std::vector<Histogram::Bucket>& buckets) {
  Histogram histogram;
  // Its last nanosecond is the strict reading of a time within a bucket.
  for (const auto& [low, high, count] : buckets) histogram.Add(high - 1, count);
  return histogram;
}

Evidence EvidenceOf(const Record& record, const std::vector<Record>& others) {
  return WithParts(record, [&](const std::string& name) {
    const auto found = std::ranges::find(others, name, &Record::name);
    return found == others.end() ? nullptr : &*found;
  });
}

Evidence EvidenceOf(const Record& record, const Results& others) {
  return WithParts(record, [&](const std::string& name) -> const Record* {
    for (const Record* row : others.Repetitions(name)) {
      if (row->details.repetition == record.details.repetition) return row;
    }
    return nullptr;
  });
}

std::vector<Evidence> EvidenceOf(const Results& results,
                                 const std::string& name) {
  std::vector<Evidence> evidence;
  for (const Record* record : Unspoiled(results.Repetitions(name)))
    evidence.push_back(EvidenceOf(*record, results));
  if (results.IsFailed(name)) evidence.emplace_back().window_errors = 1;
  return evidence;
}

double Misses::Excess(const Slo& slo) const {
  const double share = (100 - slo.percentile) / 100;
  const double allowed = share * static_cast<double>(total);
  return (static_cast<double>(slow + errors) - allowed) /
         std::sqrt(std::max(1e-9, allowed * (1 - share)));
}

bool Misses::IsClear(const Slo& slo) const {
  return slow + errors == 0
             ? total >= kClearSamples * Histogram::SamplesNeeded(slo.percentile)
             : std::abs(Excess(slo)) >= kClearDeviations &&
                   (slow + errors > 1 || Excess(slo) < 0);
}

Misses MissesOf(const Evidence& evidence, const Slo& slo) {
  const int64_t overdue = evidence.unfinished.CountAbove(slo.limit);
  return {.slow = evidence.latency.CountAbove(slo.limit) + overdue,
          .errors = evidence.window_errors,
          .total = evidence.latency.count() + overdue + evidence.window_errors};
}

double Requirement::Nearness() const {
  const Histogram& latency = evidence->latency;
  return ToSeconds(latency.Percentile(slo.percentile).value_or(latency.max())) /
         ToSeconds(slo.limit);
}

std::vector<Requirement> RequirementsOf(const Evidence& evidence,
                                        const Slo& slo) {
  std::vector<Requirement> requirements = {{&evidence, slo}};
  std::vector<Slo> all;
  for (const Evidence& part : evidence.parts) {
    for (const Slo& own : part.slos.empty() ? std::vector{slo} : part.slos) {
      all.push_back(own);
      if (own != kNoLimit) requirements.push_back({&part, own});
    }
  }
  if (!all.empty()) requirements.front().slo = Loosest(all);
  return requirements;
}

Verdict Judge(const Evidence& evidence, const Slo& slo) {
  Verdict verdict =
      FailingParts(evidence).empty() ? Verdict::kMet : Verdict::kErrors;
  for (const Requirement& each : RequirementsOf(evidence, slo))
    verdict = std::max(verdict, JudgeAlone(*each.evidence, each.slo));
  return verdict;
}

JudgedLoad JudgeLoad(double level, const std::vector<Evidence>& repetitions,
                     const Slo& slo) {
  std::vector<Slo> limits = {slo};
  std::vector<std::vector<const Evidence*>> by_requirement(1);
  for (const Evidence& evidence : repetitions) {
    const std::vector<Requirement> own = RequirementsOf(evidence, slo);
    by_requirement.resize(std::max(by_requirement.size(), own.size()));
    limits.resize(by_requirement.size());
    for (size_t index = 0; index < own.size(); ++index) {
      by_requirement[index].push_back(own[index].evidence);
      if (!evidence.parts.empty()) limits[index] = own[index].slo;
    }
  }
  JudgedLoad load = JudgeLoadAlone(level, by_requirement[0], limits[0]);
  bool passes_clearly = load.clear;
  bool fails_clearly = load.clear && BlamesSource(load.verdict);
  std::set<std::string> failed;
  for (size_t index = 1; index < limits.size(); ++index) {
    const JudgedLoad part =
        JudgeLoadAlone(level, by_requirement[index], limits[index]);
    load.verdict = std::max(load.verdict, part.verdict);
    load.service_is_within &= part.service_is_within;
    passes_clearly &= part.clear;
    load.narrow |= part.narrow;
    if (!BlamesSource(part.verdict)) continue;
    fails_clearly |= part.clear;
    load.decisive |= part.decisive;
    load.all_too_slow |= part.all_too_slow;
    failed.insert(by_requirement[index].front()->part);
  }
  for (const Evidence& evidence : repetitions) {
    for (const std::string& part : FailingParts(evidence)) {
      load.verdict = std::max(load.verdict, Verdict::kErrors);
      fails_clearly = load.decisive = true;
      failed.insert(part);
    }
  }
  load.clear = load.verdict == Verdict::kMet
                   ? passes_clearly
                   : BlamesSource(load.verdict) && fails_clearly;
  load.decisive &= load.clear;
  if (!failed.empty() && failed.size() < repetitions.front().parts.size())
    load.failed_part = absl::StrJoin(failed, " and ");
  return load;
}

}  // namespace p11bench
