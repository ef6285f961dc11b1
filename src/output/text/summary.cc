#include "src/output/text/summary.h"

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "src/base/groups.h"
#include "src/base/text.h"
#include "src/judge/thresholds.h"
#include "src/model/parts.h"
#include "src/model/units.h"
#include "src/output/text/answers.h"
#include "src/output/text/bottlenecks.h"
#include "src/output/text/capacity.h"
#include "src/output/text/profile.h"
#include "src/output/text/saturation.h"
#include "src/output/text/table.h"
#include "src/output/text/timeline.h"
#include "src/output/text/trends.h"
#include "src/output/text/warnings.h"
#include "src/output/text/words.h"

namespace p11bench {
namespace {

// Which line of the table a sweep is on: its name without its source.
std::string LineName(CaseId id) {
  id.source.clear();
  id.processes = 1;
  return id.SweepName().substr(1);
}

// Its throughput follows from the whole's, and says nothing of its own speed.
bool FollowsWhole(const Task& task) { return task.weight > 0 || IsStep(task); }

std::string SideBySide(const Results& results, const Style& style) {
  const std::vector<SourceEntry>& sources = results.context.sources;
  if (results.peaks.empty() || sources.empty()) return "";
  std::vector<std::vector<std::string>> lines = {{""}, {"case"}};
  std::map<std::string, size_t> columns;
  for (const SourceEntry& source : sources) {
    columns[source.name] = lines[0].size();
    lines[0].insert(lines[0].end(), {Printable(source.name), ""});
    lines[1].insert(lines[1].end(), {"latency", "peak"});
  }
  std::map<std::string, size_t> positions;
  bool has_intervals = false;
  std::set<std::string> marks;
  for (const Peak& peak : results.peaks) {
    if (!columns.contains(peak.id.source)) continue;
    const auto [position, is_new] =
        positions.emplace(LineName(peak.id), lines.size());
    if (is_new)
      lines.emplace_back(lines[0].size(), "-").front() =
          Printable(position->first);
    std::string* cell = &lines[position->second][columns[peak.id.source]];
    cell[0] = (peak.latency_is_lower_bound ? ">" : "") +
              FormatMicros(peak.lightest_latency, style);
    if (peak.lightest_latency_ci95)
      cell[0] += " +- " + FormatMicros(*peak.lightest_latency_ci95, style);
    has_intervals |= peak.lightest_latency_ci95.has_value();
    if (!FollowsWhole(peak.id.task))
      cell[1] = MarkedPeak(peak.saturation, marks);
  }
  return absl::StrCat("\nMean latency at the lightest load",
                      has_intervals ? " (+- its 95% interval)" : "",
                      ", and peak throughput:\n", Aligned(lines),
                      absl::StrJoin(marks, ""));
}

// The ratio's cell. Its footnotes are added to `notes`.
std::string PeakCell(const Ratio& ratio, std::set<std::string>& notes) {
  std::string cell = ratio.value ? RatioText(ratio) : "-";
  if (ratio.withheld == Withheld::kPaced) {
    cell = "paced";
    notes.insert(
        "paced: the throughput was set by the load that was offered, so a "
        "ratio would say nothing about the sources.\n");
  }
  if (ratio.value && ratio.is_of_one_load()) {
    const Load& load = ratio.ours.front()->id.load;
    cell += ", at " + LevelText(load.kind, load.level());
  }
  if (ratio.no_interval == NoInterval::kMeasuredApart)
    notes.insert(
        "measured apart: the two sources were measured one after the other, so "
        "any change in this machine's speed is in the ratio. Add "
        "--repetitions=5 to get a 95% interval.\n");
  if (ratio.no_interval == NoInterval::kTooFewTurns)
    notes.insert(
        "too few turns: too few bursts fitted into the time to give a 95% "
        "interval. Add --precision=5% to measure for longer.\n");
  if (ratio.variants_differ) {
    cell += " *";
    notes.insert(
        "* The two sources did the work in different ways; see `variant` in "
        "the results file.\n");
  }
  if (ratio.client_busy || ratio.withheld == Withheld::kClientPaused) {
    cell += " ?";
    notes.insert(
        "? This machine was busy or paused, so the figures may not be the "
        "sources' own.\n");
  }
  return cell;
}

std::string AgainstBaseline(const Results& results) {
  const std::vector<SourceEntry>& sources = results.context.sources;
  std::string text;
  std::set<std::string> notes;
  for (size_t index = 1; index < sources.size(); ++index) {
    std::vector<std::vector<std::string>> lines = {
        {"case", "latency at the lightest load", "peak throughput"}};
    for (const Peak& peak : results.peaks) {
      if (peak.id.source == sources[index].name && peak.ratio &&
          peak.ratio->baseline.source == sources.front().name)
        lines.push_back(
            {Printable(LineName(peak.id)),
             peak.latency && peak.id.load.kind != LoadKind::kRate
                 ? RatioText(*peak.latency)
                 : "-",
             FollowsWhole(peak.id.task) ? "-" : PeakCell(*peak.ratio, notes)});
    }
    if (lines.size() > 1)
      absl::StrAppend(&text, "\n", Printable(sources[index].name), " against ",
                      Printable(sources.front().name),
                      " (ranges are 95% intervals):\n",
                      Aligned(lines, /*text_columns=*/3));
  }
  return text + absl::StrJoin(notes, "");
}

// What a reader should know of the work behind a source's figures.
std::string WorkText(const Results& results) {
  std::map<std::string, double> upkeep;
  std::set<std::string> on_client;
  for (const Record& record : results.records()) {
    const std::string name =
        absl::StrCat(record.id.source, "/", record.id.task.algorithm, "/",
                     record.id.task.operation);
    if (record.details.upkeep_calls >= kNotableUpkeep)
      upkeep[name] = std::max(upkeep[name], *record.details.upkeep_calls);
    for (const SourceEntry& source : results.context.sources) {
      if (source.name == record.id.source && source.info.hardware == true &&
          record.details.computes_on_client)
        on_client.insert(name);
    }
  }
  std::string text;
  if (!upkeep.empty())
    text +=
        "\nUpkeep: p11bench made extra calls to check outputs or to destroy "
        "the keys that requests made.\nThey are not timed, but they occupy the "
        "source and so lower its throughput. Calls for each request:\n";
  for (const auto& [name, calls] : upkeep)
    absl::StrAppendFormat(&text, "  %s: %.2f\n", Printable(name), calls);
  if (!on_client.empty())
    text += "\nComputed on this machine, and not by the source itself:\n";
  for (const std::string& name : on_client)
    absl::StrAppend(&text, "  ", Printable(name), "\n");
  return text;
}

std::string FallbacksText(const Results& results) {
  std::map<std::string, std::string> first;
  std::set<std::string> stored;
  for (const Record& record : results.records()) {
    for (const auto& [what, why] : record.method.fallbacks)
      first.emplace(absl::StrCat(record.id.source, ": ", what), why);
    if (const Task& task = record.id.task; task.stored_as != KeyStorage::kNone)
      stored.insert(absl::StrCat(record.id.source, "/", task.algorithm, ": ",
                                 NameOf(task.stored_as), " keys, not ",
                                 NameOf(task.key_storage), " keys"));
  }
  std::string text =
      first.empty()
          ? ""
          : "\nThe usual way did not work, so p11bench used these instead:\n";
  for (const auto& [what, why] : first)
    absl::StrAppend(&text, "  ", Printable(what), " (", Printable(why), ")\n");
  if (!stored.empty()) text += "\nKeys that were not stored as asked:\n";
  for (const std::string& line : stored)
    absl::StrAppend(&text, "  ", Printable(line), "\n");
  return text;
}

std::string ReasonsText(const char* heading,
                        const std::vector<Absence>& absences) {
  std::map<std::string, int> counts;
  for (const Absence& absence : absences) {
    const std::string& algorithm = absence.id.task.algorithm;
    ++counts[absl::StrCat(absence.id.source, algorithm.empty() ? "" : "/",
                          algorithm, ": ", absence.reason)];
  }
  std::string text = counts.empty() ? "" : absl::StrCat("\n", heading, ":\n");
  for (const auto& [reason, count] : counts)
    absl::StrAppend(&text, "  ", Printable(reason),
                    count > 1 ? absl::StrCat(" (", count, " cases)") : "",
                    "\n");
  return text;
}

}  // namespace

std::string SummaryText(const Results& results, const Style& style) {
  if (!results.trends.empty())
    return AnswersText(results) + TrendsTable(results);
  const bool is_profile = IsProfile(results);
  std::string text =
      is_profile ? ProfileTable(results, style) + AnswersText(results)
                 : AnswersText(results) + TimelineText(results) +
                       SideBySide(results, style) + AgainstBaseline(results);
  absl::StrAppend(&text, CapacityText(results, style), BottlenecksText(results),
                  WorkText(results), FallbacksText(results),
                  is_profile ? "" : WarningsText(results),
                  ReasonsText("Skipped", SkipsToTell(results)),
                  ReasonsText("Failed", results.failed()));
  for (const LeftOnToken& left : results.left_on_token)
    absl::StrAppend(&text, "\n", LeftText(left), "\n");
  return text;
}

std::string LeftText(const LeftOnToken& left) {
  std::string text =
      absl::StrCat("Objects may be left on ", Printable(left.source), ": ",
                   Printable(left.reason), ".");
  if (left.made > 0)
    absl::StrAppend(&text, "\n  The run stored ", Counted(left.made, "key"),
                    ", and destroyed ", left.destroyed, ".");
  if (!left.names.empty())
    absl::StrAppend(
        &text, "\n  Among them: ", Printable(absl::StrJoin(left.names, ", ")));
  if (!left.command.empty())
    absl::StrAppend(&text, "\n  Its keys have labels that start with ",
                    Printable(absl::StrJoin(left.tags, " or ")),
                    ". To remove them:\n    ", Printable(left.command));
  if (left.unmarked > 0)
    text +=
        "\n  p11bench never destroys an object that lacks its mark, so look "
        "for those with the token's own tool.";
  return text;
}

}  // namespace p11bench
