#include "src/analysis/judge.h"

#include <algorithm>
#include <cmath>

#include "src/analysis/records.h"

namespace p11bench {
namespace {

Histogram HistogramOf(const std::vector<Histogram::Bucket>& buckets) {
  Histogram histogram;
  // Its last nanosecond is the strict reading of a time within a bucket.
  for (const auto& [low, high, count] : buckets) histogram.Add(high - 1, count);
  return histogram;
}

Evidence EvidenceOf(const Record& record) {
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
  evidence.client_saturated =
      std::ranges::count(details.warnings, Warning::Code::kClientSaturated,
                         &Warning::code) > 0;
  evidence.cpu_bound = details.computes_on_client &&
                       details.cpu_utilization >= kSaturatedUtilization;
  // A rate's workers are as many as the user allowed to be in flight.
  const bool could_have_more = details.worker_limit == WorkerLimit::kOption ||
                               details.worker_limit == WorkerLimit::kDefault ||
                               (details.worker_limit == WorkerLimit::kNone &&
                                record.id.load.kind == LoadKind::kRate);
  evidence.workers_full =
      could_have_more && details.peak_in_flight >= details.workers;
  return evidence;
}

}  // namespace

std::vector<Evidence> EvidenceOf(const Results& results,
                                 const std::string& name) {
  std::vector<Evidence> evidence;
  for (const Record* record : results.Repetitions(name))
    evidence.push_back(EvidenceOf(*record));
  if (results.IsFailed(name)) evidence.emplace_back().window_errors = 1;
  return evidence;
}

Verdict Judge(const Evidence& evidence, const Slo& slo) {
  if (evidence.client_saturated) return Verdict::kClientSaturated;
  const int64_t overdue = evidence.unfinished.CountAbove(slo.limit);
  const int64_t slow = evidence.latency.CountAbove(slo.limit) + overdue;
  const int64_t total =
      evidence.latency.count() + overdue + evidence.window_errors;
  const double allowed =
      (100 - slo.percentile) / 100 * static_cast<double>(total) * (1 + 1e-10);
  if (static_cast<double>(slow) > allowed) return Verdict::kTooSlow;
  if (static_cast<double>(slow + evidence.window_errors) > allowed)
    return Verdict::kErrors;
  return evidence.incomplete || total < Histogram::SamplesNeeded(slo.percentile)
             ? Verdict::kTooFewSamples
             : Verdict::kMet;
}

JudgedLoad JudgeLoad(double level, const std::vector<Evidence>& repetitions,
                     const Slo& slo) {
  JudgedLoad load{.level = level};
  if (repetitions.empty()) load.verdict = Verdict::kTooFewSamples;
  const auto count = static_cast<double>(repetitions.size());
  for (const Evidence& evidence : repetitions) {
    load.verdict = std::max(load.verdict, Judge(evidence, slo));
    load.items_per_second += evidence.items_per_second / count;
    load.service_us += evidence.service_us / count;
    load.cpu_bound |= evidence.cpu_bound;
    load.workers_full |= evidence.workers_full;
  }
  return load;
}

LimitedBy LimitAbove(double level, const std::vector<JudgedLoad>& loads) {
  const JudgedLoad* lightest = nullptr;
  const JudgedLoad* blocker = nullptr;
  bool answer_cpu_bound = false;
  for (const JudgedLoad& load : loads) {
    if (lightest == nullptr || load.level < lightest->level) lightest = &load;
    if (load.level == level) answer_cpu_bound |= load.cpu_bound;
    if (load.level > level && load.verdict > Verdict::kTooFewSamples &&
        (blocker == nullptr || load.level < blocker->level)) {
      blocker = &load;
    }
  }
  if (blocker == nullptr)
    return answer_cpu_bound ? LimitedBy::kCpu : LimitedBy::kLoadLimit;
  if (blocker->verdict == Verdict::kErrors) return LimitedBy::kErrors;
  if (answer_cpu_bound) return LimitedBy::kCpu;
  if (blocker->verdict == Verdict::kClientSaturated) return LimitedBy::kClient;
  if (level == 0) return LimitedBy::kLatency;
  if (blocker->cpu_bound) return LimitedBy::kCpu;
  // Requests queued for a worker while the source itself had not slowed down:
  // it was never shown its limit.
  const bool source_unhurried =
      blocker->service_us < 1.25 * lightest->service_us;
  return blocker->workers_full && source_unhurried ? LimitedBy::kLoadLimit
                                                   : LimitedBy::kLatency;
}

Capacity BestOf(const std::vector<JudgedLoad>& loads) {
  Capacity capacity;
  for (const JudgedLoad& load : loads) {
    capacity.loads.push_back({load.level, load.verdict});
    if (load.verdict != Verdict::kMet) continue;
    capacity.met = true;
    capacity.items_per_second =
        std::max(capacity.items_per_second, load.items_per_second);
    capacity.max_level = std::max(capacity.max_level, load.level);
  }
  capacity.limited_by = LimitAbove(capacity.max_level, loads);
  if (std::any_of(loads.begin(), loads.end(), [&](const JudgedLoad& load) {
        return load.level > capacity.max_level &&
               load.verdict == Verdict::kTooFewSamples;
      })) {
    capacity.note =
        "a load had too few requests for this percentile; raise --duration";
  }
  return capacity;
}

Capacity WithGoals(Capacity capacity, const Sweep& sweep, const Slo& slo) {
  capacity.id = sweep.base;
  capacity.slo = slo;
  capacity.searched = sweep.search;
  capacity.required_rate = sweep.required_rate;
  capacity.per_person_rate = sweep.per_person_rate;
  const bool is_lower_bound = capacity.limited_by == LimitedBy::kClient ||
                              capacity.limited_by == LimitedBy::kLoadLimit;
  if (sweep.required_rate)
    capacity.required_rate_verdict =
        capacity.met && capacity.items_per_second >= *sweep.required_rate
            ? RateVerdict::kMet
        : is_lower_bound ? RateVerdict::kUnknown
                         : RateVerdict::kNotMet;
  // Nudged up, or 0.3 / 0.1 would come to two people.
  if (sweep.per_person_rate && capacity.met)
    capacity.people_supported = static_cast<int64_t>(
        capacity.items_per_second / *sweep.per_person_rate + 1e-6);
  return capacity;
}

std::vector<Capacity> CapacitiesOf(const Sweep& sweep, const Results& results) {
  std::vector<Capacity> capacities;
  for (const Slo& slo : sweep.slos) {
    std::vector<JudgedLoad> loads;
    bool measured = false;
    for (const double level : sweep.levels) {
      const std::string name = sweep.At(level).Name();
      measured |= !results.Repetitions(name).empty();
      if (!results.IsSkipped(name))
        loads.push_back(JudgeLoad(level, EvidenceOf(results, name), slo));
    }
    if (measured) capacities.push_back(WithGoals(BestOf(loads), sweep, slo));
  }
  return capacities;
}

}  // namespace p11bench
