// Results as text: for people, and as CSV.

#ifndef P11BENCH_SRC_OUTPUT_TEXT_TABLE_H_
#define P11BENCH_SRC_OUTPUT_TEXT_TABLE_H_

#include <string>
#include <vector>

#include "src/model/format.h"
#include "src/model/results.h"

namespace p11bench {

// Three significant digits, with a unit.
std::string FormatMicros(double micros, const Style& style = {});
std::string FormatLength(double seconds);

// "128 users", "500/s offered".
std::string LevelText(LoadKind kind, double level);

// Tables keep within this many columns, where their names allow.
inline constexpr size_t kTableWidth = 120;

size_t WidthOf(const std::string& text);  // In characters.

// Aligns cells in columns: text to the left, and then figures to the right. If
// that is too wide, each line's first cell gets a line of its own.
std::string Aligned(const std::vector<std::vector<std::string>>& lines,
                    size_t text_columns = 1);

std::string TableHeader(size_t name_width, const Style& style);
std::string TableLine(const Record& record, size_t name_width,
                      const Style& style);
// The same for a part of a mix, to stand under the whole's line. It has the
// part's own mean latency.
std::string PartLine(Record record, const Task& mix, size_t name_width,
                     const Style& style);
std::string PartLabel(const Task& part, const Task& mix);

// A search's runs get a short line each, under its heading.
std::string SearchHeading(CaseId id, const Slo& slo);
std::string SearchLine(const Record& record, const Slo& slo, Verdict verdict,
                       const Style& style);

std::string Render(const Results& results, Format format, const Style& style);

}  // namespace p11bench

#endif  // P11BENCH_SRC_OUTPUT_TEXT_TABLE_H_
