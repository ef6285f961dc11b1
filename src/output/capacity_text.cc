#include "src/output/capacity_text.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "src/model/parts.h"
#include "src/model/units.h"
#include "src/output/table.h"

namespace p11bench {
namespace {

const char* Cause(LimitedBy limit) {
  switch (limit) {
    case LimitedBy::kCpu:
      return "this machine's cores, on which the source computes";
    case LimitedBy::kClient:
      return "this client, not the source, so it is a lower bound";
    case LimitedBy::kLoadLimit:
      return "the loads or workers allowed, so it is a lower bound";
    case LimitedBy::kThroughput:
      return "the source, which served no more under a heavier load";
    default:
      return NameOf(limit);
  }
}

std::string CapacityLine(const Capacity& capacity) {
  std::string line = absl::StrCat("  ", capacity.id.SweepName(), " at ",
                                  FormatSlo(capacity.slo), ":\n    ");
  const LoadKind kind = capacity.id.load.kind;
  if (capacity.met) {
    absl::StrAppend(&line, FormatRate(capacity.items_per_second),
                    capacity.users_were_held
                        ? ""
                        : ", up to " + LevelText(kind, capacity.max_level),
                    "; limited by ", Cause(capacity.limited_by));
    if (capacity.failed_level)
      absl::StrAppend(&line, " at ", LevelText(kind, *capacity.failed_level));
    if (!capacity.failed_part.empty())
      absl::StrAppend(&line, ", in ", capacity.failed_part);
  } else if (capacity.limited_by == LimitedBy::kClient) {
    line += "no verdict, since this client was busy, paused or saturated";
  } else if (capacity.limited_by == LimitedBy::kLoadLimit) {
    line += "no verdict on the source, though no load met the limit";
    if (capacity.note.empty()) line += "; requests waited for workers";
  } else {
    absl::StrAppend(
        &line, "no load met the limit (", NameOf(capacity.limited_by),
        capacity.failed_part.empty() ? "" : ", in ", capacity.failed_part, ")");
  }
  if (capacity.certainty)
    absl::StrAppend(&line, "; a ", NameOf(*capacity.certainty), " answer");
  if (const std::optional<RateVerdict> verdict =
          capacity.required_rate_verdict) {
    absl::StrAppend(&line, "; the required ",
                    FormatNumber(*capacity.goals.required_rate), "/s is ",
                    verdict == RateVerdict::kMet ? "met"
                    : verdict == RateVerdict::kNotMet
                        ? "not met"
                        : "unknown: neither shown nor ruled out");
  }
  if (capacity.people_supported)
    absl::StrAppend(&line, "; supports ", *capacity.people_supported,
                    " people at ",
                    FormatNumber(*capacity.goals.per_person_rate), "/s each");
  return absl::StrCat(line, capacity.note.empty() ? "" : "; ", capacity.note,
                      "\n");
}

// "2,410"
std::string Grouped(double number) {
  std::string text = FormatNumber(number);
  for (size_t end = std::min(text.find('.'), text.size()); end > 3;)
    text.insert(end -= 3, ",");
  return text;
}

// Downwards, so that it never promises more than was measured.
double CutToThreeDigits(double number) {
  const double magnitude = std::floor(std::log10(number)) - 2;
  const double scale = std::pow(10, std::abs(magnitude));
  return magnitude < 0 ? std::floor(number * scale + 1e-9) / scale
                       : std::floor(number / scale + 1e-9) * scale;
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

// What each part of a mix saw under the heaviest load that passed.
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
    // The slowest repetition, since all had to pass.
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

std::string LimitWords(const Slo& slo) {
  std::string limit = FormatDuration(slo.limit);
  return absl::StrCat("p", FormatNumber(slo.percentile), " ",
                      limit.insert(limit.find_first_not_of("0123456789"), " "));
}

std::string SizingText(const Capacity& capacity) {
  const Goals& goals = capacity.goals;
  if (!goals.required_rate) return "";
  if (!capacity.units_needed)
    return "No load was shown to meet the limit, so no number of units can be "
           "given.";
  return absl::StrCat(
      "One unit carries ", capacity.items_per_second_high ? "" : "at least ",
      Grouped(CutToThreeDigits(capacity.items_per_second)),
      "/s of this traffic", WithinText(capacity), ". ",
      Grouped(*goals.required_rate), "/s",
      goals.headroom > 0
          ? absl::StrCat(" with ", 100 * goals.headroom, "% headroom")
          : "",
      " needs ", capacity.fewer_units_may_do ? "at most " : "",
      Grouped(static_cast<double>(*capacity.units_needed - goals.spares)),
      goals.spares == 0
          ? ""
          : absl::StrCat(", plus ", goals.spares,
                         goals.spares == 1 ? " spare" : " spares"),
      ". This assumes that units add up.",
      capacity.limited_by == LimitedBy::kCpu
          ? " The source computes on the client, so a unit is a machine like "
            "it."
      : capacity.unit_is_group
          ? " The source is an HA group, so a unit is the whole group."
          : "");
}

std::string CapacityText(const Results& results, const Style& style) {
  std::string text = results.capacities.empty() ? "" : "\nCapacity:\n";
  for (const Capacity& capacity : results.capacities) {
    absl::StrAppend(&text, CapacityLine(capacity),
                    PartsTable(capacity, results, style));
    if (const std::string sizing = SizingText(capacity); !sizing.empty())
      absl::StrAppend(&text, "    ",
                      absl::StrReplaceAll(
                          sizing, {{" This assumes", "\n    This assumes"}}),
                      "\n");
  }
  return text;
}

}  // namespace p11bench
