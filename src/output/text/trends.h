// Trends in words.

#ifndef P11BENCH_SRC_OUTPUT_TEXT_TRENDS_H_
#define P11BENCH_SRC_OUTPUT_TEXT_TRENDS_H_

#include <string>

#include "src/model/results.h"

namespace p11bench {

std::string FigureLabel(const Track& track);
std::string ReadingText(const Track& track, const Track::Reading& reading);

// A line for each figure that was followed.
std::string TrendsTable(const Results& results);

}  // namespace p11bench

#endif  // P11BENCH_SRC_OUTPUT_TEXT_TRENDS_H_
