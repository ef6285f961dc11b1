#include "src/output/text/numbers.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "src/base/groups.h"
#include "src/model/units.h"

namespace p11bench {
namespace {

std::string WithSeparators(std::string number) {
  for (size_t end = std::min(number.find('.'), number.size()); end > 3;)
    number.insert(end -= 3, ",");
  return number;
}

std::pair<double, const char*> TimeUnitOf(double micros) {
  for (const auto& unit : {std::pair{1e6, " s"}, {1e3, " ms"}, {1.0, " µs"}}) {
    if (micros >= unit.first * 0.9995) return unit;
  }
  return micros > 0 ? std::pair{1e-3, " ns"} : std::pair{1.0, " µs"};
}

}  // namespace

int Magnitude(double value) {
  constexpr double kSlack = 1e-9;
  return static_cast<int>(
      std::floor(std::log10(std::max(value, kSlack)) + kSlack));
}

std::string Significant(double value, int digits) {
  if (value <= 0) return "0";
  if (digits == 1 && absl::StrFormat("%.0e", value).front() <= '2') digits = 2;
  const double rounded = std::stod(absl::StrFormat("%.*g", digits, value));
  return WithSeparators(absl::StrFormat(
      "%.*f", std::max(0, digits - 1 - Magnitude(rounded)), rounded));
}

std::string Exact(double value) {
  return WithSeparators(FormatNumber(std::round(value * 1e6) / 1e6));
}

std::string ExactCount(double count, const std::string& noun) {
  return absl::StrCat(Exact(count), " ", noun, count == 1 ? "" : "s");
}

double RoundedDown(double value) {
  const int place = Magnitude(value) - 2;
  const double scale = std::pow(10, std::abs(place));
  return place < 0 ? std::floor(value * scale + 1e-9) / scale
                   : std::floor(value / scale + 1e-9) * scale;
}

std::string TimeText(double micros, int digits) {
  const auto [size, unit] = TimeUnitOf(micros);
  return Significant(micros / size, digits) + unit;
}

std::string ExactTime(Nanos time) {
  const auto [size, unit] = TimeUnitOf(ToMicros(time));
  return Exact(ToMicros(time) / size) + unit;
}

std::string SpanText(Nanos time) {
  const int64_t seconds = std::llround(ToSeconds(time));
  if (seconds < 120) return time > 0 ? TimeText(ToMicros(time)) : "0 s";
  const bool has_hours = seconds >= 3600;
  const int64_t count = has_hours ? (seconds + 30) / 60 : seconds;
  return absl::StrCat(
      count / 60, has_hours ? " h" : " min",
      If(count % 60 > 0,
         absl::StrCat(" ", count % 60, has_hours ? " min" : " s")));
}

std::string RateText(double per_second, int digits) {
  return per_second >= 999'500 ? Significant(per_second / 1e6, digits) + "M/s"
         : per_second >= 9'995 ? Significant(per_second / 1e3, digits) + "k/s"
                               : Significant(per_second, digits) + "/s";
}

std::string ByteRateText(double per_second) {
  for (const auto& [size, unit] :
       {std::pair{1e9, " GB/s"}, {1e6, " MB/s"}, {1e3, " KB/s"}}) {
    if (per_second >= size) return Significant(per_second / size) + unit;
  }
  return Significant(per_second) + " B/s";
}

std::string SizeText(int64_t bytes) {
  for (const auto& [size, unit] : {std::pair{1'000'000'000, " GB"},
                                   {1 << 30, " GiB"},
                                   {1'000'000, " MB"},
                                   {1 << 20, " MiB"},
                                   {1000, " KB"},
                                   {1 << 10, " KiB"}}) {
    if (bytes > 0 && bytes % size == 0)
      return Exact(static_cast<double>(bytes) / size) + unit;
  }
  return Exact(static_cast<double>(bytes)) + " B";
}

std::string PercentText(double share) { return absl::StrCat(100 * share, "%"); }

std::string LargeNumber(double value, int digits) {
  return value >= 999'500 ? Significant(value / 1e6, digits) + " million"
                          : Significant(value, digits);
}

std::string RequestsASecond(const std::string& number) {
  return number + (number == "1" ? " request a second" : " requests a second");
}

std::string Listed(const std::vector<std::string>& names) {
  if (names.size() < 2) return absl::StrJoin(names, "");
  return absl::StrCat(absl::StrJoin(names.begin(), names.end() - 1, ", "),
                      " and ", names.back());
}

std::string Joined(const std::vector<std::string>& texts,
                   const char* separator) {
  return absl::StrJoin(
      Filtered(texts, [](const std::string& text) { return !text.empty(); }),
      separator);
}

std::string If(bool applies, const std::string& text) {
  return applies ? text : "";
}

}  // namespace p11bench
