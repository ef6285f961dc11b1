#include "src/output/text/capacity.h"

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "src/base/groups.h"
#include "src/base/text.h"
#include "src/model/parts.h"
#include "src/model/units.h"
#include "src/output/text/numbers.h"
#include "src/output/text/table.h"
#include "src/output/text/words.h"

namespace p11bench {
namespace {

constexpr char kUnitsAddUp[] = "This assumes that units add up.";

std::string RemarkText(Remark remark, const Capacity& capacity) {
  switch (remark) {
    case Remark::kTooFewRequests:
      return "a load had too few requests for this percentile; raise "
             "--duration";
    case Remark::kNotSteady:
      return "a load was not steady; raise --warmup and --duration";
    case Remark::kFewWithoutMiss:
      return "no request missed the limit, but there were too few to be sure; "
             "raise --duration";
    case Remark::kNarrow:
      return "it met the limit so narrowly that another run may miss it; raise "
             "--duration";
    case Remark::kCapped:
      return "--max_rate allowed no heavier load";
    case Remark::kWrongBytes:
      return absl::StrCat("the source gave wrong bytes for ",
                          capacity.id.task.is_mix() ? "an algorithm of this mix"
                                                    : "this algorithm");
    case Remark::kNotSearched:
      return "the loads were not searched for this limit";
    case Remark::kStopped:
      return absl::StrCat("--stop_if ended the run before ",
                          capacity.searched ? "the search could confirm this"
                                            : "every load was measured");
    case Remark::kOutages:
      return "its runs included " + Counted(capacity.outages, "outage");
    default:
      return "the service throttled requests, so this may be its quota and not "
             "its speed";
  }
}

const char* LimitText(const Capacity& capacity) {
  switch (capacity.limited_by) {
    case LimitedBy::kLatency:
      return capacity.fell_behind ? "a growing backlog" : "latency";
    case LimitedBy::kCpu:
      return "this machine's cores, on which the source computes";
    case LimitedBy::kClient:
      return "this machine and not the source, so the source may carry more";
    case LimitedBy::kLoadLimit:
      return "the loads or workers allowed, so the source may carry more";
    case LimitedBy::kProcess:
      return "the source's library in one process, so the device may carry "
             "more";
    case LimitedBy::kThroughput:
      return "the source, which served no more under a heavier load";
    case LimitedBy::kErrors:
      return "failed requests";
    default:
      return NameOf(capacity.limited_by);
  }
}

std::string Outline(const Capacity& capacity) {
  const std::string in_part =
      capacity.failed_part.empty() ? "" : ", in " + capacity.failed_part;
  if (capacity.met) {
    const LoadKind kind = capacity.id.load.kind;
    return absl::StrCat(
        FormatCapacity(capacity.items_per_second),
        capacity.users_were_held
            ? ""
            : ", with up to " + LevelText(kind, capacity.max_level),
        "; limited by ", LimitText(capacity),
        capacity.failed_level
            ? " (at " + LevelText(kind, *capacity.failed_level) + ")"
            : "",
        in_part, ".");
  }
  if (capacity.limited_by == LimitedBy::kClient)
    return "No verdict, since this machine was busy, paused or out of CPU.";
  if (capacity.limited_by == LimitedBy::kLoadLimit)
    return absl::StrCat(
        "No load met the limit, but there is no verdict on the source",
        NoteText(capacity).empty() ? ", since requests waited for workers."
                                   : ".");
  return absl::StrCat("No load met the limit, because of ", LimitText(capacity),
                      in_part, ".");
}

std::vector<std::string> Sentences(const Capacity& capacity) {
  std::vector<std::string> sentences = {Outline(capacity)};
  if (capacity.certainty) {
    sentences.push_back(absl::StrCat(
        "This is a ", NameOf(*capacity.certainty), " answer",
        NoteText(capacity).empty() ? "" : ": ", NoteText(capacity), "."));
  } else if (!NoteText(capacity).empty()) {
    sentences.push_back(absl::StrCat("Note: ", NoteText(capacity), "."));
  }
  if (const std::optional<RateVerdict> verdict = capacity.required_rate_verdict)
    sentences.push_back(absl::StrCat(
        "The required ", Exact(*capacity.goals.required_rate), "/s ",
        verdict == RateVerdict::kMet ? "is met."
        : verdict == RateVerdict::kNotMet
            ? "is not met."
            : "has no verdict: the run neither showed it nor ruled it out."));
  if (capacity.people_supported)
    sentences.push_back(absl::StrCat(
        "It supports ",
        Exact(RoundedDown(static_cast<double>(*capacity.people_supported))),
        " people at ", FormatNumber(*capacity.goals.per_person_rate),
        "/s each."));
  return sentences;
}

std::string WithinText(const Capacity& capacity) {
  if (capacity.slo == kNoLimit) return "";
  const std::vector<Task>& parts = capacity.id.task.parts;
  const ptrdiff_t own = std::ranges::count_if(
      parts, [](const Task& part) { return !part.slos.empty(); });
  if (own > 0 && own == std::ssize(parts)) return " within its parts' limits";
  return absl::StrCat(" within ", LimitWords(capacity.slo),
                      own > 0 ? ", or a part's own limit" : "");
}

// What each part of a mix saw under the heaviest load that met the limit.
std::string PartsTable(const Capacity& capacity, const Results& results,
                       const Style& style) {
  if (!capacity.met || !capacity.id.task.is_mix()) return "";
  std::vector<std::vector<std::string>> lines = {
      {"    part", "limit", "share", "p50", "p99"}};
  CaseId id = capacity.id;
  id.load = id.load.AtLevel(capacity.max_level);
  for (const Part& part : PartsOf(capacity.id.task)) {
    id.task = part.task;
    const std::vector<const Record*>& rows = results.Repetitions(id.Name());
    if (rows.empty()) continue;
    // The slowest repetition, since all had to meet it.
    const Record& row = *std::ranges::max(
        rows, {}, [](const Record* each) { return each->latency.p99; });
    const auto time = [&](const char* figure,
                          const std::optional<double>& micros) {
      return micros ? (row.details.IsLowerBound(figure) ? ">" : "") +
                          FormatMicros(*micros, style)
                    : "-";
    };
    lines.push_back(
        {"    " + PartName(part.task),
         absl::StrJoin(
             part.task.slos.empty() ? std::vector{capacity.slo}
                                    : part.task.slos,
             ",",
             [](std::string* out, const Slo& slo) { *out += FormatSlo(slo); }),
         absl::StrFormat("%.3g%%", 100 * part.share),
         time("p50", row.latency.p50), time("p99", row.latency.p99)});
  }
  return Aligned(lines, /*text_columns=*/2);
}

}  // namespace

std::string FormatCapacity(double per_second) {
  return FormatRate(RoundedDown(per_second));
}

std::string LimitWords(const Slo& slo) {
  std::string limit = FormatDuration(slo.limit);
  return absl::StrCat("p", FormatNumber(slo.percentile), " ",
                      limit.insert(limit.find_first_not_of("0123456789"), " "));
}

std::string NoteText(const Capacity& capacity) {
  std::vector<std::string> notes = {capacity.note};
  for (const Remark remark : capacity.remarks)
    notes.push_back(RemarkText(remark, capacity));
  return Joined(notes, "; ");
}

std::string CapacityRatioText(const Capacity& capacity) {
  if (!capacity.ratio) return "";
  return absl::StrCat(capacity.is_lower_bound()   ? "at worst "
                      : capacity.ratio_is_at_most ? "at best "
                                                  : "",
                      SpeedText({*capacity.ratio}));
}

std::string TrafficText(const Capacity& capacity) {
  const Load& load = capacity.id.load;
  if (load.poisson() || capacity.slo == kNoLimit) return "";
  return absl::StrCat(
      "That assumes ",
      load.kind == LoadKind::kRate
          ? "evenly spaced requests"
          : "a fixed pool of callers who each wait for their answer",
      "; independent arrivals may need more units (--load=rate "
      "--arrivals=poisson).");
}

std::string SizingText(const Capacity& capacity) {
  const Goals& goals = capacity.goals;
  if (!goals.required_rate) return "";
  if (!capacity.units_needed)
    return "No load was shown to meet the limit, so no number of units can be "
           "given.";
  return absl::StrCat(
      "One unit carries ", capacity.items_per_second_high ? "" : "at least ",
      Exact(RoundedDown(capacity.items_per_second)), "/s of this traffic",
      WithinText(capacity), ". ", Exact(*goals.required_rate), "/s",
      goals.headroom > 0
          ? absl::StrCat(" with ", 100 * goals.headroom, "% headroom")
          : "",
      " needs ", capacity.fewer_units_may_do ? "at most " : "",
      Exact(static_cast<double>(*capacity.units_needed - goals.spares)),
      goals.spares == 0
          ? ""
          : absl::StrCat(", plus ", goals.spares,
                         goals.spares == 1 ? " spare" : " spares"),
      ". ", If(!TrafficText(capacity).empty(), TrafficText(capacity) + " "),
      kUnitsAddUp,
      capacity.limited_by == LimitedBy::kCpu
          ? " The source computes on the client, so a unit is a machine like "
            "it."
      : capacity.unit_is_group
          ? " The source is an HA group, so a unit is the whole group."
          : "");
}

std::string CapacityText(const Results& results, const Style& style) {
  std::string text = results.capacities.empty() ? "" : "\nCapacity:\n";
  bool counts_units = false;
  for (const Capacity& capacity : results.capacities) {
    absl::StrAppend(
        &text, "  ", Printable(capacity.id.SweepName()), " at ",
        FormatSlo(capacity.slo), ":\n    ",
        absl::StrJoin(Mapped(Sentences(capacity), &Printable), "\n    "), "\n",
        PartsTable(capacity, results, style));
    // The assumption is the same for all, and follows the last.
    std::string sizing = SizingText(capacity);
    counts_units |=
        absl::StrReplaceAll({{absl::StrCat(" ", kUnitsAddUp, " "), "\n    "},
                             {absl::StrCat(" ", kUnitsAddUp), ""}},
                            &sizing) > 0;
    if (!sizing.empty()) absl::StrAppend(&text, "    ", sizing, "\n");
  }
  if (counts_units) absl::StrAppend(&text, "  ", kUnitsAddUp, "\n");
  return text;
}

}  // namespace p11bench
