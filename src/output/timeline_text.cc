#include "src/output/timeline_text.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "src/base/text.h"
#include "src/model/units.h"

namespace p11bench {
namespace {

constexpr size_t kMostOutagesShown = 5;

std::string OutageLine(const Outage& outage) {
  std::string line = absl::StrCat("    ", FormatTimeOfDay(outage.started_at),
                                  " UTC, ", FormatRoughly(ToSeconds(outage.at)),
                                  " into the window, for ",
                                  FormatRoughly(ToSeconds(outage.length)));
  if (outage.runners > 0)
    absl::StrAppend(&line, " on ", outage.runners, " of its runners");
  absl::StrAppend(
      &line,
      outage.ongoing ? "; it had not ended"
      : outage.recovery > 0
          ? "; recovered after " + FormatRoughly(ToSeconds(outage.recovery))
          : "; latency did not recover",
      ".\n      ", outage.delayed, " requests were delayed and ", outage.failed,
      " failed");
  if (outage.missed > 0)
    absl::StrAppend(&line, ", and the users made ", outage.missed, " fewer");
  if (!outage.cause.empty())
    absl::StrAppend(&line, " (", Printable(outage.cause), ")");
  if (outage.reconnects > 0)
    absl::StrAppend(&line, ".\n      It reconnected",
                    outage.reconnects > 1
                        ? absl::StrCat(" ", outage.reconnects, " times")
                        : "",
                    "; readying keys and sessions took ",
                    FormatRoughly(ToSeconds(outage.setup)), " of the outage");
  return line + ".\n";
}

std::string OutagesOf(const std::string& name, const Timeline& timeline) {
  if (timeline.OutageCount() == 0) return "";
  std::vector<Outage> shown = *timeline.outages;
  while (shown.size() > kMostOutagesShown)
    shown.erase(std::ranges::min_element(shown, {}, &Outage::length));
  std::string text = absl::StrCat("  ", Printable(name), "\n");
  for (const Outage& outage : shown) text += OutageLine(outage);
  if (const int64_t rest = timeline.OutageCount() - std::ssize(shown); rest > 0)
    absl::StrAppend(&text, "    And ", rest, " shorter.\n");
  return text;
}

}  // namespace

std::string TimelineText(const Results& results) {
  std::string outages;
  std::string cut_short;
  for (const Record& record : results.records())
    outages += OutagesOf(record.name, record.details.timeline);
  for (const Partial& partial : results.partials) {
    if (!partial.timeline.outages) continue;  // A part of a mix.
    outages += OutagesOf(partial.name + " (partial)", partial.timeline);
    absl::StrAppend(&cut_short, "  ", Printable(partial.name), "\n    ",
                    partial.requests, " requests in ",
                    FormatRoughly(partial.window / 1e6),
                    ", and then: ", Printable(partial.reason), "\n");
  }
  return absl::StrCat(
      outages.empty() ? "" : "\nOutages:\n", outages,
      cut_short.empty()
          ? ""
          : "\nCut short, with their timelines kept under `partial`:\n",
      cut_short);
}

}  // namespace p11bench
