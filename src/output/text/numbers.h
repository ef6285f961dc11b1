// Figures as a sentence or the gate has them: with separators, a unit, and only
// the digits that they have earned.

#ifndef P11BENCH_SRC_OUTPUT_TEXT_NUMBERS_H_
#define P11BENCH_SRC_OUTPUT_TEXT_NUMBERS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "src/base/clock.h"

namespace p11bench {

// The power of ten of its first digit.
int Magnitude(double value);

// "2,410". A leading 1 or 2 always gets a second digit.
std::string Significant(double value, int digits = 3);

// A setting or a count, which has no measuring error to round away.
std::string Exact(double value);
std::string ExactCount(double count, const std::string& noun);  // "1,000 users"

// To three digits, so that a capacity never promises more than was measured.
double RoundedDown(double value);

std::string TimeText(double micros, int digits = 3);  // "4.05 ms"
std::string ExactTime(Nanos time);
std::string SpanText(Nanos time);  // It may run to minutes or hours.
std::string RateText(double per_second, int digits = 3);  // "24.1k/s"
std::string ByteRateText(double per_second);
std::string SizeText(int64_t bytes);
std::string PercentText(double share);  // Of a setting: "5%"

// "1.2 million", and the same with " requests a second".
std::string LargeNumber(double value, int digits = 3);
std::string RequestsASecond(const std::string& number);

std::string Listed(const std::vector<std::string>& names);  // "a, b and c"
// Those that are not empty.
std::string Joined(const std::vector<std::string>& texts,
                   const char* separator);
// `text` if it applies.
std::string If(bool applies, const std::string& text);

}  // namespace p11bench

#endif  // P11BENCH_SRC_OUTPUT_TEXT_NUMBERS_H_
