#include "src/results/table.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "src/base/text.h"
#include "src/results/summary.h"

namespace p11bench {
namespace {

constexpr char kLineFormat[] = "%-*s %9s %11s %9s %9s %7s  %-12s  %s";

std::string ThreeDigits(double value) {
  return absl::StrFormat("%.*f",
                         value < 9.995   ? 2
                         : value < 99.95 ? 1
                                         : 0,
                         value);
}

std::string CsvCell(const Json& row, const char* field) {
  if (!row.contains(field)) return "";
  if (!row[field].is_string()) return Dump(row[field]);
  const std::string text = row[field];
  // A spreadsheet would run a name such as "-2+3" as a formula.
  const bool formula = !text.empty() && absl::StrContains("=+-@", text[0]);
  return absl::StrCat("\"", formula ? "'" : "",
                      absl::StrReplaceAll(text, {{"\"", "\"\""}}), "\"");
}

std::string Csv(const Results& results) {
  const std::vector<const char*> fields = {"name",
                                           "iterations",
                                           "real_time",
                                           "cpu_time",
                                           "time_unit",
                                           "bytes_per_second",
                                           "items_per_second",
                                           "latency_mean_us",
                                           "latency_p50_us",
                                           "latency_p90_us",
                                           "latency_p99_us",
                                           "errors",
                                           "workers",
                                           "verified"};
  std::string text = absl::StrJoin(fields, ",") + "\n";
  for (const Json* row : results.Rows()) {
    absl::StrAppend(&text,
                    absl::StrJoin(fields, ",",
                                  [&](std::string* out, const char* field) {
                                    out->append(CsvCell(*row, field));
                                  }),
                    "\n");
  }
  return text;
}

}  // namespace

std::string FormatMicros(double micros) {
  if (micros < 0.9995) return absl::StrFormat("%.0f ns", micros * 1e3);
  if (micros < 999.5) return ThreeDigits(micros) + " us";
  return micros < 999'500 ? ThreeDigits(micros / 1e3) + " ms"
                          : ThreeDigits(micros / 1e6) + " s";
}

std::string FormatRate(double per_second) {
  if (per_second < 9'999.5) return ThreeDigits(per_second) + "/s";
  return per_second < 999'500 ? ThreeDigits(per_second / 1e3) + "k/s"
                              : ThreeDigits(per_second / 1e6) + "M/s";
}

std::string FormatLength(double seconds) {
  const int64_t whole = std::max<int64_t>(1, std::llround(seconds));
  if (whole < 60) return absl::StrCat(whole, " s");
  return whole < 3600
             ? absl::StrCat(whole / 60, " min ", whole % 60, " s")
             : absl::StrCat(whole / 3600, " h ", whole / 60 % 60, " min");
}

std::string Aligned(const std::vector<std::vector<std::string>>& lines) {
  std::vector<size_t> widths;
  for (const auto& cells : lines) {
    widths.resize(std::max(widths.size(), cells.size()));
    for (size_t column = 0; column < cells.size(); ++column)
      widths[column] = std::max(widths[column], cells[column].size());
  }
  std::string text;
  for (const auto& cells : lines) {
    std::string line;
    for (size_t column = 0; column < cells.size(); ++column) {
      const std::string padding(widths[column] - cells[column].size(), ' ');
      line += column == 0 ? cells[column] + padding
                          : "  " + padding + cells[column];
    }
    absl::StrAppend(&text, absl::StripTrailingAsciiWhitespace(line), "\n");
  }
  return text;
}

std::string TableHeader(size_t name_width) {
  return absl::StrFormat(kLineFormat, name_width, "case", "time", "throughput",
                         "p50", "p99", "workers", "verified", "notes");
}

std::string TableLine(const Json& row, size_t name_width) {
  const auto time = [&](const char* field) {
    return row.contains(field) ? FormatMicros(row[field]) : "-";
  };
  std::vector<std::string> notes;
  const Json& variant = row["variant"];
  if (variant.contains("wrap")) notes.push_back(variant["wrap"]);
  if (variant.contains("added_rtt")) notes.emplace_back("simulated delay");
  for (const Json& warning : row.value("warnings", Json::array()))
    notes.push_back("!" + warning["code"].get<std::string>());
  const std::string line = absl::StrFormat(
      kLineFormat, name_width, row["name"].get<std::string>(),
      time("real_time"), FormatRate(row["items_per_second"]),
      time("latency_p50_us"), time("latency_p99_us"),
      row.contains("workers") ? Dump(row["workers"]) : "",
      row["verified"].get<std::string>(), absl::StrJoin(notes, " "));
  return Printable(absl::StripTrailingAsciiWhitespace(line));
}

std::string Render(const Results& results, Format format) {
  if (format == Format::kJson) return results.ToJson();
  if (format == Format::kCsv) return Csv(results);
  size_t width = 0;
  for (const Json* row : results.Rows())
    width = std::max(width, (*row)["name"].get<std::string>().size());
  std::string text = TableHeader(width) + "\n";
  for (const Json* row : results.Rows()) text += TableLine(*row, width) + "\n";
  return text + SummaryText(results);
}

}  // namespace p11bench
