// Sizes, durations, rates and limits as people type them, and back.

#ifndef P11BENCH_SRC_MODEL_UNITS_H_
#define P11BENCH_SRC_MODEL_UNITS_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "src/base/clock.h"
#include "src/model/load.h"

namespace p11bench {

// A whole number from `min` to `max`.
absl::StatusOr<int64_t> ParseCount(absl::string_view text, int64_t min,
                                   int64_t max);

// Bytes: "64", "10 KB", "1MiB".
absl::StatusOr<int64_t> ParseSize(absl::string_view text, int64_t max,
                                  const char* max_in_words = nullptr);

// "250ms", "1m30s", or a bare 0. At most a day.
absl::StatusOr<Nanos> ParseDuration(absl::string_view text);

// Requests a second: "500", "0.1/s".
absl::StatusOr<double> ParseRate(absl::string_view text);

// "p90:250ms", "P99.9: 1 s".
absl::StatusOr<Slo> ParseSlo(absl::string_view text);

// "1%", "0.5 %": a share from 0.0001 to 1.
absl::StatusOr<double> ParsePercentage(absl::string_view text);

// These four are exact, and parse back to the same value.
std::string FormatNumber(double number);
std::string FormatSize(int64_t bytes);
std::string FormatDuration(Nanos duration);
std::string FormatRoughly(double seconds);  // To three digits: "4.05 s".

// Three significant digits: "24.1", "2410". Below 1, two decimals.
std::string ThreeDigits(double number);
// Three significant digits: "2410/s", "24.1k/s".
std::string FormatRate(double per_second);

std::string FormatSlo(const Slo& slo);

// For microseconds since 1970: "2026-12-29T09:43:25.123456Z", and "09:43:25.1".
std::string FormatUtc(int64_t micros);
std::string FormatTimeOfDay(int64_t micros);
std::optional<int64_t> ParseUtc(const std::string& text);

}  // namespace p11bench

#endif  // P11BENCH_SRC_MODEL_UNITS_H_
