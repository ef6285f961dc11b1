#include "src/output/text/table.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <optional>
#include <tuple>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "src/base/text.h"
#include "src/judge/thresholds.h"
#include "src/model/parts.h"
#include "src/model/units.h"
#include "src/output/json/results.h"
#include "src/output/text/summary.h"

namespace p11bench {
namespace {

// From here on a row says its throughput in bytes too.
constexpr int64_t kLargePayload = 4096;

std::string CsvCell(const TextField& field) {
  if (!field.is_text) return field.value;
  // A spreadsheet would run a name such as "-2+3" as a formula, even after
  // white space.
  const bool formula =
      absl::StripLeadingAsciiWhitespace(field.value).find_first_of("=+-@") == 0;
  return absl::StrCat("\"", formula ? "'" : "",
                      absl::StrReplaceAll(field.value, {{"\"", "\"\""}}), "\"");
}

std::string Csv(const std::vector<const Record*>& records, const Style& style) {
  std::string text;
  for (const TextField& field : CsvFields({}, style)) text += field.key + ",";
  text.back() = '\n';
  for (const Record* record : records) {
    for (const TextField& field : CsvFields(*record, style))
      text += CsvCell(field) + ",";
    text.back() = '\n';
  }
  return text;
}

using Cells = std::array<std::string, 6>;
const Cells& Headings() {
  static const auto& headings =
      *new Cells{"time", "throughput", "p50", "p99", "workers", "verified"};
  return headings;
}

std::string Line(const std::string& name, size_t name_width, const Cells& cells,
                 const std::string& notes, const Style& style) {
  const auto colored = [&](int color, const std::string& text) {
    return style.color && !text.empty()
               ? absl::StrCat("\033[", color, "m", text, "\033[0m")
               : text;
  };
  constexpr int kGreen = 32;
  constexpr int kYellow = 33;
  std::string line =
      colored(kGreen, absl::StrFormat("%-*s", name_width, Printable(name)));
  if (style.tabular) {
    absl::StrAppendFormat(&line, " %9s %10s %9s %9s %7s  %-12s", cells[0],
                          cells[1], cells[2], cells[3], cells[4], cells[5]);
  } else {
    for (size_t index = 0; index < cells.size(); ++index) {
      if (!cells[index].empty() && cells[index] != "-")
        absl::StrAppend(&line, " ", Headings()[index], "=",
                        absl::StrReplaceAll(cells[index], {{" ", ""}}));
    }
  }
  const size_t escapes = colored(kGreen, "x").size() - 1;
  if (style.tabular && !notes.empty() &&
      line.size() - escapes + 2 + notes.size() > kTableWidth) {
    absl::StripTrailingAsciiWhitespace(&line);
    if (line.size() - escapes + 2 + notes.size() > kTableWidth) line += "\n  ";
  }
  absl::StrAppend(&line, "  ", colored(kYellow, Printable(notes)));
  return absl::StrCat(absl::StripTrailingAsciiWhitespace(line), "\n");
}

std::string WarningMarks(const Details& details) {
  std::vector<std::string> marks;
  for (const Warning& warning : details.warnings) {
    if (!IsOfSetUp(warning, details))
      marks.push_back(absl::StrCat("!", NameOf(warning.code)));
  }
  return absl::StrJoin(marks, " ");
}

std::string VerdictText(Verdict verdict, const Details& details) {
  if (verdict == Verdict::kMet) return "met";
  if (verdict == Verdict::kTooFewSamples) return "met (on few requests)";
  return absl::StrCat(BlamesClient(verdict) ? "no verdict (" : "not met (",
                      verdict == Verdict::kTooSlow &&
                              details.steadiness == Steadiness::kFallingBehind
                          ? NameOf(details.steadiness)
                          : NameOf(verdict),
                      ")");
}

}  // namespace

std::string FormatMicros(double micros, const Style& style) {
  if (style.time_unit) {
    const double time = micros / MicrosIn(*style.time_unit);
    return absl::StrCat(
        time < 1 ? absl::StrFormat("%.3g", time) : ThreeDigits(time), " ",
        NameOf(*style.time_unit));
  }
  if (micros < 0.9995) return absl::StrFormat("%.0f ns", micros * 1e3);
  if (micros < 999.5) return ThreeDigits(micros) + " us";
  return micros < 999'500 ? ThreeDigits(micros / 1e3) + " ms"
                          : ThreeDigits(micros / 1e6) + " s";
}

std::string FormatLength(double seconds) {
  const int64_t whole = std::max<int64_t>(1, std::llround(seconds));
  if (whole < 60) return absl::StrCat(whole, " s");
  return whole < 3600
             ? absl::StrCat(whole / 60, " min ", whole % 60, " s")
             : absl::StrCat(whole / 3600, " h ", whole / 60 % 60, " min");
}

std::string LevelText(LoadKind kind, double level) {
  return FormatNumber(level) + (kind == LoadKind::kRate    ? "/s offered"
                                : kind == LoadKind::kBurst ? " at once"
                                : level == 1               ? " user"
                                                           : " users");
}

size_t WidthOf(const std::string& text) {
  // The later bytes of a UTF-8 character take no room.
  return std::ranges::count_if(text,
                               [](char byte) { return (byte & 0xC0) != 0x80; });
}

std::string Aligned(const std::vector<std::vector<std::string>>& lines,
                    size_t text_columns) {
  std::vector<size_t> widths;
  for (const auto& cells : lines) {
    widths.resize(std::max(widths.size(), cells.size()));
    for (size_t column = 0; column < cells.size(); ++column)
      widths[column] = std::max(widths[column], WidthOf(cells[column]));
  }
  const bool folds = std::accumulate(widths.begin(), widths.end(),
                                     2 * widths.size()) > kTableWidth + 2;
  std::string text;
  for (const auto& cells : lines) {
    std::string line =
        folds ? (cells[0].empty() ? "  " : cells[0] + "\n  ") : "";
    for (size_t column = folds ? 1 : 0; column < cells.size(); ++column) {
      const std::string padding(widths[column] - WidthOf(cells[column]), ' ');
      absl::StrAppend(&line, column == 0 ? "" : "  ",
                      column < text_columns ? cells[column] + padding
                                            : padding + cells[column]);
    }
    absl::StrAppend(&text, absl::StripTrailingAsciiWhitespace(line), "\n");
  }
  return text;
}

std::string TableHeader(size_t name_width, const Style& style) {
  return style.tabular ? Line("case", name_width, Headings(),
                              name_width <= 50 ? "notes" : "", {})
                       : "";
}

std::string TableLine(const Record& record, size_t name_width,
                      const Style& style) {
  // People are shown one confidence level, 95%. JSON and CSV keep this row.
  if (record.aggregate == Aggregate::kCi999) return "";
  const auto time = [&](const std::optional<double>& micros) {
    return micros ? FormatMicros(*micros, style) : "-";
  };
  const Details& details = record.details;
  const auto at_least = [&](const char* figure) {
    return std::string(details.IsLowerBound(figure) ? ">" : "");
  };
  std::vector<std::string> notes;
  const auto& variant = record.method.variant;
  if (record.id.task.BytesPerRequest() >= kLargePayload)
    notes.push_back(
        absl::StrCat(ThreeDigits(record.bytes_per_second / 1e6), " MB/s"));
  if (const auto batch = static_cast<double>(record.id.task.batch); batch > 1)
    notes.push_back("items:" + FormatRate(batch * record.items_per_second));
  if (variant.contains("wrap")) notes.push_back(variant.at("wrap"));
  if (variant.contains("added_rtt")) notes.emplace_back("simulated delay");
  if (details.upkeep_calls >= kNotableUpkeep)
    notes.push_back(absl::StrFormat("upkeep:%.2f", *details.upkeep_calls));
  if (details.throughput_interval)
    notes.push_back(absl::StrFormat(
        "+-%.2g%%",
        100 *
            (details.throughput_interval->high / record.items_per_second - 1)));
  if (const std::string marks = WarningMarks(details); !marks.empty())
    notes.push_back(marks);
  return Line(
      record.RowName(), name_width,
      {at_least("mean") + time(record.real_time),
       FormatRate(record.items_per_second),
       at_least("p50") + time(record.latency.p50),
       at_least("p99") + time(record.latency.p99),
       record.is_aggregate() ? "" : absl::StrCat(record.details.workers),
       NameOf(record.method.verified)},
      absl::StrJoin(notes, " "), style);
}

std::string PartLabel(const Task& part, const Task& mix) {
  double total = 0;
  for (const Task& each : mix.parts) total += each.weight;
  // What the whole's name says need not be said again.
  Task own = part;
  if (own.key_storage == mix.key_storage) own.key_storage = KeyStorage::kNone;
  if (own.key_lookup == mix.key_lookup) own.key_lookup = KeyLookup::kNone;
  own.added_rtt = 0;
  return absl::StrFormat("  %3.3g%% %s", 100 * part.weight / total,
                         PartName(own));
}

std::string PartLine(Record record, const Task& mix, size_t name_width,
                     const Style& style) {
  record.name = PartLabel(record.id.task, mix);
  record.real_time = record.latency.mean.value_or(0);
  return TableLine(record, name_width, style);
}

std::string SearchHeading(CaseId id, const Slo& slo) {
  id.source.clear();
  id.processes = 1;
  return absl::StrCat(
      "Search of ", Printable(id.SweepName().substr(1)),
      slo == kNoLimit ? " for the peak throughput" : " at " + FormatSlo(slo),
      slo != kNoLimit && id.task.is_mix()
          ? ", showing the part that is nearest its limit"
          : "",
      ":\n");
}

std::string SearchLine(const Record& record, const Slo& slo, Verdict verdict,
                       const Style& style) {
  const Times& latency = record.latency;
  // The limit's percentile, or else the next one that a row has.
  auto [name, field, time] =
      slo.percentile <= 50   ? std::tuple{"p50", "p50", latency.p50}
      : slo.percentile <= 90 ? std::tuple{"p90", "p90", latency.p90}
      : slo.percentile <= 95 ? std::tuple{"p95", "p95", latency.p95}
      : slo.percentile <= 99 ? std::tuple{"p99", "p99", latency.p99}
                             : std::tuple{"p99.9", "p999", latency.p999};
  // A rare part has too few requests in a short step.
  if (!time && record.id.task.is_mix())
    std::tie(name, field, time) = std::tuple{"max", "max", latency.max};
  const std::string shown =
      time ? (record.details.IsLowerBound(field) ? ">" : "") +
                 FormatMicros(*time, style)
           : "-";
  const bool confirms = record.search == SearchRole::kConfirm;
  std::string line =
      absl::StrFormat("  %-10s %-7s %17s %9s  %s %9s  %s",
                      Printable(record.id.source), NameOf(record.search),
                      LevelText(record.id.load.kind, record.id.load.level()),
                      FormatRate(record.items_per_second), name, shown,
                      VerdictText(verdict, record.details));
  // A step's other warnings follow from its being short.
  const std::string marks = confirms ? WarningMarks(record.details)
                            : record.details.timeline.OutageCount() > 0
                                ? "!outage"
                                : "";
  if (!marks.empty())
    absl::StrAppend(
        &line, line.size() + 2 + marks.size() > kTableWidth ? "\n    " : "  ",
        marks);
  return line + "\n";
}

std::string Render(const Results& results, Format format, const Style& style) {
  if (format == Format::kJson) return ResultsJson(results, style);
  std::vector<const Record*> shown;
  size_t width = 0;
  for (const Record& record : results.records()) {
    if (IsPeakRun(record.search) ||
        (style.aggregates_only && results.IsAggregated(record)))
      continue;
    shown.push_back(&record);
    width = std::max(width, record.RowName().size());
  }
  if (format == Format::kCsv) return Csv(shown, style);
  std::string text = TableHeader(width, style);
  for (const Record* record : shown) text += TableLine(*record, width, style);
  return text + SummaryText(results, style);
}

}  // namespace p11bench
