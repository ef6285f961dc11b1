#include "src/model/units.h"

#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/time/time.h"
#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/base/text.h"

namespace p11bench {
namespace {

// Lower case, without the spaces that may stand between a number and its unit.
std::string Compact(absl::string_view text) {
  return absl::AsciiStrToLower(absl::StrReplaceAll(text, {{" ", ""},
                                                          {"\t", ""},
                                                          {"\u00a0", ""},
                                                          {"\u202f", ""},
                                                          {"\u00b5", "u"},
                                                          {"\u03bc", "u"}}));
}

absl::StatusOr<double> ParseNumber(absl::string_view digits,
                                   absl::string_view whole_text) {
  // In a list, "1,000" would otherwise pass as 1 and 0.
  if (digits.size() > 1 && digits[0] == '0' && absl::ascii_isdigit(digits[1])) {
    return UsageError(Quoted(whole_text),
                      " starts with a zero; commas separate values, so write "
                      "1000, not 1,000");
  }
  double number = 0;
  if (digits.find_first_not_of("0123456789.e+-") != absl::string_view::npos ||
      !absl::SimpleAtod(digits, &number) || !std::isfinite(number)) {
    return UsageError(Quoted(whole_text), " is not a number");
  }
  return number;
}

}  // namespace

absl::StatusOr<int64_t> ParseCount(absl::string_view text, int64_t min,
                                   int64_t max) {
  ASSIGN_OR_RETURN(
      const double number,
      ParseNumber(
          absl::StrReplaceAll(absl::StripAsciiWhitespace(text), {{"_", ""}}),
          text));
  if (number != std::floor(number) || number < static_cast<double>(min) ||
      number > static_cast<double>(max)) {
    return UsageError(Quoted(text),
                      " is out of range; give a whole number from ", min,
                      " to ", max);
  }
  return static_cast<int64_t>(number);
}

absl::StatusOr<int64_t> ParseSize(absl::string_view text, int64_t max,
                                  const char* max_in_words) {
  static constexpr std::array<std::pair<const char*, double>, 9> kUnits = {
      {{"kib", 1 << 10},
       {"mib", 1 << 20},
       {"gib", 1 << 30},
       {"kb", 1e3},
       {"mb", 1e6},
       {"gb", 1e9},
       {"bytes", 1},
       {"byte", 1},
       {"b", 1}}};
  const std::string compact = Compact(text);
  absl::string_view digits = compact;
  double scale = 1;
  for (const auto& [unit, bytes] : kUnits) {
    if (absl::ConsumeSuffix(&digits, unit)) {
      scale = bytes;
      break;
    }
  }
  if (digits.empty() || !absl::ascii_isdigit(digits.back())) {
    return UsageError(Quoted(text),
                      " is not a size; give bytes, or a number with KB, MB, "
                      "GB, KiB, MiB or GiB");
  }
  ASSIGN_OR_RETURN(const double number, ParseNumber(digits, text));
  const double bytes = number * scale;
  if (bytes < 0 || bytes > static_cast<double>(max)) {
    return UsageError(Quoted(text), " is out of range; give a size from 0 to ",
                      max_in_words != nullptr ? max_in_words : FormatSize(max));
  }
  if (std::abs(bytes - std::round(bytes)) > 1e-6)
    return UsageError(Quoted(text), " is not a whole number of bytes");
  return std::llround(bytes);
}

absl::StatusOr<Nanos> ParseDuration(absl::string_view text) {
  const std::string spelled =
      absl::StrReplaceAll(Compact(text), {{"seconds", "s"},
                                          {"second", "s"},
                                          {"sec", "s"},
                                          {"minutes", "m"},
                                          {"minute", "m"},
                                          {"min", "m"}});
  absl::Duration duration;
  if (!absl::ParseDuration(spelled, &duration)) {
    return UsageError(Quoted(text),
                      " is not a duration; give a number with its unit, such "
                      "as 500us, 250ms, 30s or 5m");
  }
  if (duration < absl::ZeroDuration() || duration > absl::Hours(24)) {
    return UsageError(Quoted(text),
                      " is out of range; give a duration from 0 to 24h");
  }
  return absl::ToInt64Nanoseconds(duration);
}

absl::StatusOr<double> ParseRate(absl::string_view text) {
  const std::string compact = Compact(text);
  ASSIGN_OR_RETURN(const double rate,
                   ParseNumber(absl::StripSuffix(compact, "/s"), text));
  if (rate < 1e-6 || rate > kMaxRate) {
    return UsageError(
        Quoted(text),
        " is out of range; give requests a second from 0.000001 to ",
        FormatNumber(kMaxRate));
  }
  return rate;
}

absl::StatusOr<Slo> ParseSlo(absl::string_view text) {
  const std::string compact = Compact(text);
  const std::pair<absl::string_view, absl::string_view> parts =
      absl::StrSplit(compact, absl::MaxSplits(':', 1));
  absl::string_view percentile = parts.first == "p999" ? "p99.9" : parts.first;
  Slo slo;
  if (!absl::ConsumePrefix(&percentile, "p") ||
      !absl::SimpleAtod(percentile, &slo.percentile) || parts.second.empty()) {
    return UsageError(
        Quoted(text),
        " is not a limit; give a percentile and a time, such as p90:250ms");
  }
  if (!(slo.percentile >= 1 && slo.percentile <= 99.9999)) {
    return UsageError(
        Quoted(text),
        " is out of range; give a percentile from p1 to p99.9999");
  }
  ASSIGN_OR_RETURN(slo.limit, ParseDuration(parts.second));
  if (slo.limit == 0)
    return UsageError(Quoted(text), " is out of range; give a limit above 0");
  return slo;
}

absl::StatusOr<double> ParsePercentage(absl::string_view text) {
  const std::string compact = Compact(text);
  absl::string_view digits = compact;
  if (!absl::ConsumeSuffix(&digits, "%"))
    return UsageError(Quoted(text),
                      " is not a percentage; write it with its sign, as in 1%");
  ASSIGN_OR_RETURN(const double percent, ParseNumber(digits, text));
  if (percent < 0.01 || percent > 100)
    return UsageError(Quoted(text), " is out of range; give 0.01% to 100%");
  return percent / 100;
}

std::string FormatNumber(double number) {
  std::array<char, 400> digits{};
  const auto result = std::to_chars(digits.begin(), digits.end(), number,
                                    std::chars_format::fixed);
  return {digits.begin(), result.ptr};
}

std::string FormatSize(int64_t bytes) {
  static constexpr std::array<std::pair<const char*, int64_t>, 5> kUnits = {
      {{"GiB", 1 << 30},
       {"MiB", 1 << 20},
       {"MB", 1'000'000},
       {"KiB", 1 << 10},
       {"KB", 1000}}};
  for (const auto& [unit, size] : kUnits) {
    if (bytes > 0 && bytes % size == 0)
      return absl::StrCat(bytes / size, " ", unit);
  }
  return absl::StrCat(bytes, " B");
}

std::string FormatDuration(Nanos duration) {
  static constexpr std::array<std::pair<const char*, Nanos>, 3> kUnits = {
      {{"s", kSecond}, {"ms", kMillisecond}, {"us", kMicrosecond}}};
  for (const auto& [unit, size] : kUnits) {
    if (duration % size == 0) return absl::StrCat(duration / size, unit);
  }
  return absl::StrCat(duration, "ns");
}

std::string FormatRoughly(double seconds) {
  return seconds < 0.9995  ? absl::StrFormat("%.3g ms", 1e3 * seconds)
         : seconds < 999.5 ? absl::StrFormat("%.3g s", seconds)
                           : absl::StrFormat("%.0f s", seconds);
}

std::string ThreeDigits(double number) {
  if (number < 999.5)
    return absl::StrFormat("%.*f",
                           number < 9.995   ? 2
                           : number < 99.95 ? 1
                                            : 0,
                           number);
  const double step = std::pow(10, std::floor(std::log10(number)) - 2);
  return absl::StrFormat("%.0f", std::round(number / step) * step);
}

std::string FormatRate(double per_second) {
  if (per_second < 1) return absl::StrFormat("%.3g/s", per_second);
  if (per_second < 9'995) return ThreeDigits(per_second) + "/s";
  return per_second < 999'500 ? ThreeDigits(per_second / 1e3) + "k/s"
                              : ThreeDigits(per_second / 1e6) + "M/s";
}

std::string FormatSlo(const Slo& slo) {
  if (slo == kNoLimit) return "any latency";
  return absl::StrCat("p", FormatNumber(slo.percentile), ":",
                      FormatDuration(slo.limit));
}

std::string FormatUtc(int64_t micros) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E6SZ", absl::FromUnixMicros(micros),
                          absl::UTCTimeZone());
}

std::string FormatTimeOfDay(int64_t micros) {
  return absl::FormatTime("%H:%M:%E1S", absl::FromUnixMicros(micros),
                          absl::UTCTimeZone());
}

std::optional<int64_t> ParseUtc(const std::string& text) {
  absl::Time time;
  if (!absl::ParseTime(absl::RFC3339_full, text, &time, nullptr))
    return std::nullopt;
  return absl::ToUnixMicros(time);
}

}  // namespace p11bench
