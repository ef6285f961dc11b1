#include "src/output/text/bottlenecks.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "src/base/text.h"
#include "src/judge/thresholds.h"
#include "src/output/text/capacity.h"
#include "src/output/text/numbers.h"
#include "src/output/text/saturation.h"
#include "src/output/text/table.h"
#include "src/output/text/words.h"

namespace p11bench {
namespace {

std::string AddedSentence(const Bottleneck& bottleneck) {
  if (!bottleneck.added_latency) return "";
  const Estimate& added = *bottleneck.added_latency;
  const Load& load = bottleneck.id.load;
  const std::string start =
      absl::StrCat(load.kind == LoadKind::kBurst && load.concurrency == 1
                       ? "For a lone request"
                       : "At " + LevelText(load.kind, load.level()),
                   ", ", bottleneck.id.source, " ");
  if (added.interval && added.interval->Holds(0))
    return start + "adds no time that could be measured. ";
  if (added.interval) return absl::StrCat(start, AddedTimeText(added), ". ");
  // With no interval, two digits are as many as it has earned.
  const double unit = std::pow(
      10, std::floor(std::log10(std::max(1.0, std::abs(added.value)))) - 1);
  const double micros = std::round(std::abs(added.value) / unit) * unit;
  return absl::StrCat(start, added.value >= 0 ? "adds" : "saves", " about ",
                      micros < 1e3   ? absl::StrCat(micros, " us")
                      : micros < 1e6 ? absl::StrCat(micros / 1e3, " ms")
                                     : absl::StrCat(micros / 1e6, " s"),
                      ". ");
}

std::string Carries(const std::string& source, const Ceiling& ceiling) {
  if (ceiling.items_per_second == 0)
    return source +
           (ceiling.high ? " meets the limit at no load" : " has no verdict");
  if (ceiling.peak)
    return ceiling.peak->held_back == HeldBack::kTransient
               ? source + " served " + PeakNumber(*ceiling.peak) +
                     "/s for a time"
               : source + " carries " + PeakNumber(*ceiling.peak) + "/s";
  return absl::StrCat(source, ceiling.high ? " carries " : " carries at least ",
                      FormatCapacity(ceiling.items_per_second));
}

std::string CallerSentence(const Bottleneck& bottleneck) {
  if (!bottleneck.caller_alone) return "";
  return absl::StrCat(" A direct caller on ", bottleneck.hsm.source, " waits ",
                      TimeText(*bottleneck.caller_alone, 2), " alone, and ",
                      TimeText(*bottleneck.caller_beside, 2), " while ",
                      bottleneck.id.source, " is at its peak.");
}

std::string VerdictSentence(const Bottleneck& bottleneck) {
  switch (bottleneck.gives_out) {
    case GivesOut::kService:
      return "The service gives out first.";
    case GivesOut::kHsm:
      return "The HSM gives out first.";
    case GivesOut::kNeither:
      return "The service outruns the HSM, so it does not ask this HSM for "
             "every request.";
    default:
      break;
  }
  using enum HeldBack;
  const HeldBack why = bottleneck.service_held_back;
  if (bottleneck.caller_alone)
    return "The two are too close to say which gives out first.";
  const std::string start = "Which gives out first is not known";
  if (why == kClientSaturated || why == kClientBusy || why == kClientPaused)
    return start +
           ", since this machine was busy or out of CPU; if the service runs "
           "on it, give --allow_busy_client.";
  if (why == kErrors)
    return start + ", since requests failed or were throttled; find out why.";
  if (bottleneck.id.load.max_rate > 0)
    return start +
           ", since under --max_rate the two are never loaded together.";
  return start + (why == kNo ? "; measure both in one run."
                             : "; add heavier loads, or give --search.");
}

}  // namespace

std::string BottleneckText(const Bottleneck& bottleneck) {
  return absl::StrCat(
      AddedSentence(bottleneck),
      bottleneck.slo == kNoLimit ? "At any latency"
                                 : "Within " + LimitWords(bottleneck.slo),
      ", ", Carries(bottleneck.id.source, bottleneck.service_ceiling), " and ",
      Carries(bottleneck.hsm.source, bottleneck.hsm_ceiling), ".",
      CallerSentence(bottleneck), " ", VerdictSentence(bottleneck));
}

std::string BottlenecksText(const Results& results) {
  std::string text = results.bottlenecks.empty()
                         ? ""
                         : "\nThe service against the HSM, if that HSM is the "
                           "one behind it:\n";
  for (const Bottleneck& bottleneck : results.bottlenecks) {
    const std::string verdict = VerdictSentence(bottleneck);
    const std::string whole = BottleneckText(bottleneck);
    absl::StrAppend(
        &text, "  ", Printable(bottleneck.id.source), " against ",
        Printable(bottleneck.hsm.SweepName()), ":\n    ",
        Printable(whole.substr(0, whole.size() - verdict.size() - 1)), "\n    ",
        verdict, "\n");
  }
  return text;
}

}  // namespace p11bench
