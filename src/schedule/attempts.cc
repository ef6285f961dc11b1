#include "src/schedule/attempts.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/judge/limits.h"
#include "src/judge/ratios.h"
#include "src/judge/saturation.h"
#include "src/judge/thresholds.h"
#include "src/model/units.h"
#include "src/schedule/knee.h"

namespace p11bench {
namespace {

Nanos Scaled(Nanos time, double factor) {
  return static_cast<Nanos>(std::min(ToSeconds(time) * factor, 1e6) * 1e3) *
         kMillisecond;
}

// Chooses each attempt's timing from the row of the one before.
class Attempts {
 public:
  explicit Attempts(const Trial& trial) : trial_(trial), load_(trial.id.load) {}

  // A request can outlast a short window, as an RSA key's generation does.
  bool WaitsForRequests(int64_t requests) {
    const int64_t wanted = load_.kind == LoadKind::kBurst
                               ? 1
                               : std::max<int64_t>(1, load_.iterations);
    return requests < wanted &&
           Lengthen(std::max(4 * load_.duration, 100 * kMillisecond),
                    wanted > 1 ? "too few requests finished"
                               : "no request finished");
  }

  // Or its figures would be those of other traffic. A search's step only leads
  // on.
  bool WaitsForParts(const Measurement& measurement) {
    return (load_.iterations == 0 ||
            (load_.saturates && load_.concurrency == 1)) &&
           trial_.search != SearchRole::kStep &&
           LacksPart(trial_.id.task, measurement) &&
           Lengthen(4 * load_.duration, "a part of the mix had no request");
  }

  bool TriesAgain(const std::vector<Record>& records) {
    const Record& record = records.back();
    // The outage may be what the user came to see.
    if (trial_.search == SearchRole::kNone &&
        record.details.timeline.OutageCount() > 0)
      return false;
    const Evidence evidence = EvidenceOf(record, records);
    // The next attempt starts with the sessions that this one needed.
    if (!trial_.slos.empty() && record.details.conditions.waited_for_sessions &&
        record.details.session_wait >
            0.05 * evidence.latency.sum() / kMicrosecond &&
        !std::exchange(reopened_, true)) {
      why_ = "sessions were still being opened";
      return true;
    }
    if (trial_.search == SearchRole::kNone)
      return Settles(record) || ShowsRequiredRate(record, evidence);
    if (trial_.slos.empty()) return Sharpens(record);
    std::vector<JudgedLoad> verdicts;
    for (const Slo& slo : trial_.slos)
      verdicts.push_back(JudgeLoad(load_.level(), {evidence}, slo));
    const auto all = [&](auto holds) {
      return std::ranges::all_of(verdicts, holds);
    };
    if (evidence.client_saturated) return false;
    if (!all([](const JudgedLoad& load) {
          return !BlamesClient(load.verdict);
        })) {
      why_ = "this machine was busy or paused";
      return repeats_++ < (evidence.client_paused ? 2 : 1);
    }
    if (evidence.steadiness == Steadiness::kFallingBehind) return false;
    const bool failed = all([](const JudgedLoad& load) {
      return BlamesSource(load.verdict) && load.clear;
    });
    return (!failed && Settles(record)) || GathersSamples(evidence) ||
           ShowsRequiredRate(record, evidence);
  }

  const Load& load() const { return load_; }
  const std::string& why() const { return why_; }

  std::optional<Warning> Extension(const Record& last) const {
    const Load& planned = trial_.id.load;
    if (load_.Length() == planned.Length()) return std::nullopt;
    std::string message = absl::StrCat(
        extended_because_, " within ", FormatDuration(planned.duration),
        ", so the case was measured for ", FormatDuration(load_.duration));
    if (load_.warmup != planned.warmup)
      absl::StrAppend(&message, " after a warm-up of ",
                      FormatDuration(load_.warmup));
    if (trial_.search == SearchRole::kNone &&
        last.details.steadiness <= Steadiness::kSteady)
      message += load_.warmup == planned.warmup
                     ? "; give that as --duration to save time"
                     : "; give those as --duration and --warmup to save time";
    return Warning{Warning::Code::kWindowExtended, message};
  }

 private:
  bool Lengthen(Nanos duration, const char* why) {
    duration = std::min(duration, kLongestAttempt);
    if (duration <= load_.duration) return false;
    load_.duration = duration;
    why_ = extended_because_ = why;
    return true;
  }

  bool Settles(const Record& record) {
    const Steadiness steadiness = record.details.steadiness;
    // One more try shows whether a source that falls behind was only cold.
    const int tries =
        steadiness == Steadiness::kFallingBehind ||
                (trial_.search == SearchRole::kStep && !trial_.slos.empty())
            ? 1
            : 3;
    if (steadiness <= Steadiness::kSteady || settlings_ >= tries ||
        record.details.client_paused > 0 ||
        !(trial_.patience.may_run_on || trial_.search == SearchRole::kStep ||
          load_.saturates))
      return false;
    ++settlings_;
    // Every user's first request, which meets a shorter queue, must be over.
    const Nanos round =
        load_.kind == LoadKind::kUsers
            ? Scaled(kSecond, 1.25 * load_.level() / record.items_per_second)
            : 0;
    const Nanos warmup = std::max(load_.warmup + load_.duration / 2, round);
    if (warmup + load_.duration > kLongestAttempt) return false;
    load_.warmup = warmup;
    load_.duration = std::min(2 * load_.duration, kLongestAttempt - warmup);
    why_ = extended_because_ = "the load was not steady";
    return true;
  }

  // For a load that is to saturate its source. The first attempt may also have
  // spent the last of its credit.
  bool Sharpens(const Record& record) {
    const Details& details = record.details;
    if (details.is_disturbed() && repeats_++ == 0) {
      why_ = "this machine was busy or paused";
      return true;
    }
    if (Settles(record)) return true;
    const Patience& patience = trial_.patience;
    const bool is_step = trial_.search == SearchRole::kStep ||
                         trial_.search == SearchRole::kPeakStep;
    const double wanted =
        patience.precision > 0
            ? patience.precision
            : (is_step ? kStepPrecision : kHoldPrecision) * patience.leeway;
    const double doubt =
        (is_step ? ReadingOfStep({&record}) : ReadingOf({&record})).doubt;
    if (doubt <= wanted ||
        record.items_per_second * (1 + doubt) < trial_.rate_to_beat ||
        details.computes_on_client || details.conditions.held_to_rate ||
        !(patience.may_run_on || patience.precision > 0) ||
        gatherings_++ >= (is_step ? 1 : 2))
      return false;
    const Nanos longest =
        patience.precision > 0 ? patience.max_duration
        : is_step
            ? std::min(std::max(Scaled(kSecond, 200 / record.items_per_second),
                                4 * load_.duration),
                       kLongestLightStep)
            : kLongestHold;
    // One hiccup, or users who finish in bunches, can make a short hold look
    // far less certain than one a few times as long will be. A rough hold is
    // never long, so it gets all of its time at once.
    const bool tries_little = !is_step && gatherings_ == 1 &&
                              load_.duration < 3 * kSecond &&
                              patience.leeway < 2;
    // A whole multiple, which keeps it to whole rounds of its users.
    const auto times = std::min(
        Scaled(longest, 1 / patience.leeway) / load_.duration,
        static_cast<Nanos>(std::ceil(std::min(
            tries_little ? 3.0 : 100.0, 1.3 * std::pow(doubt / wanted, 2)))));
    if (times < 2) return false;
    load_.warmup += is_step ? 0 : std::min(load_.duration, 2 * load_.warmup);
    return Lengthen(times * load_.duration, "the throughput was not certain");
  }

  // A load that met its limits near the required rate goes on until it shows
  // that neither burst credit nor a slowly growing queue carried it.
  bool ShowsRequiredRate(const Record& record, const Evidence& evidence) {
    const double required = trial_.required_rate;
    const double offered =
        load_.kind == LoadKind::kRate ? load_.rate : record.items_per_second;
    if (required == 0 || offered < required || !trial_.patience.may_run_on ||
        trial_.search == SearchRole::kStep ||
        record.details.computes_on_client ||
        std::ranges::none_of(trial_.slos, [&](const Slo& slo) {
          return Judge(evidence, slo) <= Verdict::kTooFewSamples;
        }))
      return false;
    const Nanos for_credit = Scaled(
        kSecond, kMostCredit / ((1 + kRateMargin) * offered / required - 1));
    const bool is_unsure =
        RateShownBy({&record}) < required && showings_++ == 0;
    // So long a load that falls behind needs no second try.
    settlings_ = std::max(settlings_, 1);
    return Lengthen(
        std::max(5 * for_credit > 6 * load_.duration ? for_credit : 0,
                 is_unsure ? 4 * load_.duration : 0),
        "the required rate was not shown to be sustained");
  }

  // Misses come in clusters where a queue nears the limit or arrivals are
  // random, so a pass there takes many more requests to believe.
  double ForClusters(const Evidence& evidence, const Slo& slo) const {
    const Histogram& latency = evidence.latency;
    const Nanos scatter =
        latency.Percentile(50).value_or(0) - latency.Percentile(10).value_or(0);
    const bool nears =
        static_cast<double>(latency.CountAbove(slo.limit) *
                            Histogram::SamplesNeeded(slo.percentile)) >
            0.6 * static_cast<double>(latency.count()) ||
        (latency.max() > slo.limit / 2 && scatter > slo.limit / 50);
    const double window = ToSeconds(load_.duration);
    const double rate =
        static_cast<double>(latency.count()) / window / evidence.share;
    double factor = evidence.wanders ? 3 : 1;
    if (trial_.patience.may_run_on && (nears || load_.poisson())) {
      constexpr int kRounds = 6;  // Of a long queue.
      factor = std::max({factor, SecondsForClusters(load_, slo, rate) / window,
                         kRounds * latency.Mean() / kSecond / window});
    }
    return std::min(factor, ToSeconds(LongestForClusters(load_)) / window);
  }

  // How many times longer a search's window must be to decide on `slo`.
  double Shortfall(const Evidence& evidence, const Slo& slo) const {
    const bool step = trial_.search == SearchRole::kStep;
    const Misses misses = MissesOf(evidence, slo);
    const int64_t missed = misses.slow + misses.errors;
    const auto needed =
        static_cast<double>(Histogram::SamplesNeeded(slo.percentile));
    const double depth =
        std::max(0.5, static_cast<double>(misses.total)) / needed;
    const double excess = misses.Excess(slo);
    // However few they are, requests that all miss leave no doubt.
    if (missed > 0 && missed == misses.total)
      return missed >= kClearSamples ? 1 : 2;
    if (trial_.is_guided && depth >= 1) return 1;
    if (const double wanted = step || excess > 0 || gatherings_ > 0
                                  ? 1
                                  : ForClusters(evidence, slo);
        wanted > 1.2 && depth >= 1)
      return wanted;
    // Ten misses are as telling as ten times the samples that are needed.
    if (misses.IsClear(slo) && (depth >= 1 || missed >= 10)) return 1;
    // The search judges such a run by its whole tail.
    if (!step && load_.poisson() && depth >= kClearSamples &&
        TailOf({&evidence, slo}).is_smooth)
      return 1;
    // A light step without a miss only leads to a heavier one.
    if (step && missed == 0)
      return depth >= 1 || evidence.share < 1
                 ? 1
                 : std::min(1.3 / depth, ToSeconds(kLongestLightStep) /
                                             ToSeconds(load_.duration));
    if (depth < 3)
      return (step && excess <= 0 ? (depth < 1 ? 1.3 : depth) : 4) / depth;
    if (gatherings_ >= 2 || (step && excess <= 0)) return 1;
    // Close to the limit, a neighbouring load will tell more than a longer run.
    return depth < (step                                        ? 30
                    : trial_.patience.may_run_on && excess <= 0 ? 500
                                                                : 100)
               ? 3
               : 1;
  }

  bool GathersSamples(const Evidence& evidence) {
    double factor = 1;
    for (const Slo& slo : trial_.slos) {
      double most = 1;
      bool is_decided =
          false;  // One part's failure makes the others' samples moot.
      for (const Requirement& each : RequirementsOf(evidence, slo)) {
        const double own = Shortfall(*each.evidence, each.slo);
        most = std::max(most, own);
        is_decided |=
            own <= 1 && MissesOf(*each.evidence, each.slo).Excess(each.slo) > 0;
      }
      if (!is_decided) factor = std::max(factor, most);
    }
    return factor > 1.001 && gatherings_++ < 4 &&
           Lengthen(
               Scaled(load_.duration, std::min(factor, 100.0)) + kMillisecond,
               "the search could not decide");
  }

  static constexpr Nanos kLongestLightStep = 15 * kSecond;
  // Of the loads that saturate a source.
  static constexpr double kStepPrecision = 0.05;
  static constexpr double kHoldPrecision = 0.02;
  static constexpr Nanos kLongestHold = 30 * kSecond;

  const Trial& trial_;
  Load load_;
  std::string why_;
  std::string extended_because_;
  bool reopened_ = false;
  int repeats_ = 0;
  int settlings_ = 0;
  int gatherings_ = 0;
  int showings_ = 0;
};

}  // namespace

absl::StatusOr<std::vector<Record>> MeasureTrial(const Trial& trial,
                                                 const Attempt& attempt) {
  Attempts attempts(trial);
  for (Trial next = trial;; next.id.load = attempts.load()) {
    ASSIGN_OR_RETURN(const CombinedObservation observation,
                     attempt(next, attempts.why()));
    const Tally& tally = observation.total.measurement.whole;
    if (tally.requests() == 0 && !tally.errors_by_code.empty() &&
        tally.window_errors > 0)
      return WithCause(
          Failure("no request succeeded: ",
                  tally.errors_by_code.begin()->first),
          observation.total.measurement.last_error.value_or(Cause()));
    if (attempts.WaitsForRequests(tally.requests())) continue;
    if (tally.requests() == 0)
      return Failure("no request finished within ",
                     FormatDuration(next.id.load.duration),
                     "; raise --duration or the load");
    std::vector<Record> records = RecordsOf(trial, next.id.load, observation);
    // A longer attempt would replace a row whose errors the user must see.
    if (tally.Errors() == 0 &&
        (attempts.WaitsForParts(observation.total.measurement) ||
         attempts.TriesAgain(records)))
      continue;
    if (const std::optional<Warning> warning =
            attempts.Extension(records.back())) {
      for (Record& record : records)
        record.details.warnings.push_back(*warning);
    }
    return records;
  }
}

}  // namespace p11bench
