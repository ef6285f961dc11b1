#ifndef P11BENCH_SRC_MODEL_FORMAT_H_
#define P11BENCH_SRC_MODEL_FORMAT_H_

#include <array>
#include <optional>

namespace p11bench {

enum class Format { kConsole, kJson, kCsv };
constexpr auto NamesOf(Format) { return std::array{"console", "json", "csv"}; }

enum class TimeUnit { kNano, kMicro, kMilli, kWhole };
constexpr auto NamesOf(TimeUnit) { return std::array{"ns", "us", "ms", "s"}; }
constexpr double MicrosIn(TimeUnit unit) {
  return std::array{1e-3, 1.0, 1e3, 1e6}[static_cast<size_t>(unit)];
}

// How results are shown. None of it changes what is measured.
struct Style {
  std::optional<TimeUnit> time_unit;  // Else whichever reads best.
  bool aggregates_only = false;
  bool tabular = true;
  bool color = false;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_MODEL_FORMAT_H_
