#include "src/output/text/timeline.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "src/base/text.h"
#include "src/model/units.h"

namespace p11bench {
namespace {

constexpr size_t kMostOutagesShown = 5;

std::string OutageLine(const Outage& outage) {
  std::string line =
      absl::StrCat("    ", FormatTimeOfDay(outage.started_at), " UTC, ",
                   outage.began_earlier
                       ? "already under way when measuring began, for another "
                       : FormatRoughly(ToSeconds(outage.at)) +
                             " after measuring began, for ",
                   FormatRoughly(ToSeconds(outage.length)));
  if (outage.runners > 0)
    absl::StrAppend(&line, " on ", outage.runners, " of its processes");
  if (outage.is_partial())
    absl::StrAppend(&line, ", hitting ", AffectedText(outage));
  absl::StrAppend(
      &line,
      outage.ongoing ? "; it had not ended"
      : outage.recovery > 0
          ? "; recovered after " + FormatRoughly(ToSeconds(outage.recovery))
          : "; latency did not recover",
      ".\n      ", outage.delayed,
      outage.delayed == 1 ? " request was " : " requests were ",
      outage.ongoing ? "left waiting and " : "delayed and ", outage.failed,
      " failed");
  if (outage.missed > 0)
    absl::StrAppend(&line, ", and the users made ", outage.missed, " fewer");
  if (!outage.cause.empty())
    absl::StrAppend(&line, " (", Printable(outage.cause), ")");
  if (outage.blocked > 0)
    absl::StrAppend(
        &line, ".\n      For ", FormatRoughly(ToSeconds(outage.blocked)),
        " all requests in flight were held up, so others could not be sent");
  if (outage.reconnects > 0)
    absl::StrAppend(&line, ".\n      It reconnected",
                    outage.reconnects > 1
                        ? absl::StrCat(" ", outage.reconnects, " times")
                        : "",
                    ", and the load went on ",
                    FormatRoughly(ToSeconds(outage.setup)), " later");
  return line + ".\n";
}

std::string OutagesOf(const std::string& name, int repetition,
                      const Timeline& timeline) {
  if (!timeline.outages) return "";
  std::vector<Outage> shown = *timeline.outages;
  int outside =
      timeline.outages_omitted > 0 ? 0 : timeline.reconnects.value_or(0);
  for (const Outage& outage : shown) outside -= outage.reconnects;
  if (shown.empty() && outside <= 0) return "";
  while (shown.size() > kMostOutagesShown)
    shown.erase(std::ranges::min_element(shown, {}, &Outage::length));
  std::string text = absl::StrCat(
      "  ", Printable(name),
      repetition > 0 ? absl::StrCat(", repetition ", repetition + 1) : "",
      "\n");
  for (const Outage& outage : shown) text += OutageLine(outage);
  if (const int64_t rest = timeline.OutageCount() - std::ssize(shown); rest > 0)
    absl::StrAppend(&text, "    And ", rest, " more, no longer than these.\n");
  if (outside > 0)
    text +=
        "    The source was lost and reconnected before measuring began, so "
        "that outage is not in the figures.\n";
  return text;
}

}  // namespace

std::string TimelineText(const Results& results) {
  std::string outages;
  std::string cut_short;
  for (const Record& record : results.records())
    outages += OutagesOf(record.name, record.details.repetition,
                         record.details.timeline);
  for (const Partial& partial : results.partials) {
    if (!partial.timeline.outages) continue;  // A part of a mix.
    outages += OutagesOf(partial.name + " (partial)", partial.repetition,
                         partial.timeline);
    absl::StrAppend(&cut_short, "  ", Printable(partial.name), "\n    ",
                    partial.requests, " requests in ",
                    FormatRoughly(partial.window / 1e6),
                    ", and then: ", Printable(partial.reason), "\n");
    for (const LevelChange& change : partial.timeline.level_changes)
      absl::StrAppend(&cut_short, "    Before that, ", ChangeText(change),
                      ".\n");
  }
  return absl::StrCat(outages.empty() ? "" : "\nOutages:\n", outages,
                      cut_short.empty() ? ""
                                        : "\nCut short (the results file keeps "
                                          "their timelines under `partial`):\n",
                      cut_short);
}

}  // namespace p11bench
