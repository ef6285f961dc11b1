#include "src/analysis/judge.h"

#include <algorithm>

namespace p11bench {

Verdict Judge(const Evidence& evidence, const Slo& slo) {
  if (evidence.client_saturated) return Verdict::kClientSaturated;
  const int64_t overdue = evidence.unfinished.CountAbove(slo.limit);
  const int64_t slow = evidence.latency.CountAbove(slo.limit) + overdue;
  const int64_t total =
      evidence.latency.count() + overdue + evidence.window_errors;
  const double allowed =
      (100 - slo.percentile) / 100 * static_cast<double>(total) * (1 + 1e-10);
  if (static_cast<double>(slow) > allowed) return Verdict::kLatency;
  if (static_cast<double>(slow + evidence.window_errors) > allowed)
    return Verdict::kErrors;
  return total < Histogram::SamplesNeeded(slo.percentile)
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

std::string LimitAbove(double level, const std::vector<JudgedLoad>& loads) {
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
  if (blocker == nullptr) return answer_cpu_bound ? "cpu" : "load-limit";
  if (blocker->verdict == Verdict::kErrors) return "errors";
  if (answer_cpu_bound) return "cpu";
  if (blocker->verdict == Verdict::kClientSaturated) return "client";
  if (level == 0) return "latency";
  if (blocker->cpu_bound) return "cpu";
  // Requests queued for a worker while the source itself had not slowed down:
  // it was never shown its limit.
  const bool source_unhurried =
      blocker->service_us < 1.25 * lightest->service_us;
  return blocker->workers_full && source_unhurried ? "load-limit" : "latency";
}

Capacity BestOf(const std::vector<JudgedLoad>& loads) {
  Capacity capacity;
  for (const JudgedLoad& load : loads) {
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

}  // namespace p11bench
