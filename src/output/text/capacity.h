// Capacities in words.

#ifndef P11BENCH_SRC_OUTPUT_TEXT_CAPACITY_H_
#define P11BENCH_SRC_OUTPUT_TEXT_CAPACITY_H_

#include <string>

#include "src/model/format.h"
#include "src/model/results.h"

namespace p11bench {

// Like FormatRate, but rounded down, as in the sizing sentence.
std::string FormatCapacity(double per_second);

// "p99 50 ms"
std::string LimitWords(const Slo& slo);

// Why its answer is weak or missing, if `limited_by` does not say.
std::string NoteText(const Capacity& capacity);

// Against the baseline's. Empty if they have no ratio.
std::string CapacityRatioText(const Capacity& capacity);

// What a number of units assumes of the traffic. Empty for independent
// arrivals.
std::string TrafficText(const Capacity& capacity);

// How many units a required rate needs, in sentences. Empty if no rate is
// required.
std::string SizingText(const Capacity& capacity);

// The summary's section. Empty if there are no capacities.
std::string CapacityText(const Results& results, const Style& style);

}  // namespace p11bench

#endif  // P11BENCH_SRC_OUTPUT_TEXT_CAPACITY_H_
