// Results as text: for people, and as CSV.

#ifndef P11BENCH_SRC_RESULTS_TABLE_H_
#define P11BENCH_SRC_RESULTS_TABLE_H_

#include <string>
#include <vector>

#include "src/model/format.h"
#include "src/results/results.h"

namespace p11bench {

// Three or four significant digits, with a unit.
std::string FormatMicros(double micros);
std::string FormatRate(double per_second);
std::string FormatLength(double seconds);

// Aligns cells in columns: the first to the left, the others to the right.
std::string Aligned(const std::vector<std::vector<std::string>>& lines);

std::string TableHeader(size_t name_width);
std::string TableLine(const Json& row, size_t name_width);

std::string Render(const Results& results, Format format);

}  // namespace p11bench

#endif  // P11BENCH_SRC_RESULTS_TABLE_H_
