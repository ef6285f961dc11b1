#include <string>

#include "src/base/text.h"
#include "src/model/units.h"
#include "tests/fuzz/targets.h"

namespace p11bench {
namespace {

// A refusal is a printable usage error; a value is in range and survives being
// formatted and parsed again.
std::string CheckParser(const std::string& kind, const std::string& input,
                        auto parse, auto format, auto in_range) {
  const auto value = parse(input);
  if (!value.ok()) {
    const std::string message(value.status().message());
    const bool fit = absl::IsInvalidArgument(value.status()) &&
                     Printable(message) == message;
    return fit ? "" : kind + " was refused badly. ";
  }
  if (!in_range(*value)) return kind + " is out of range. ";
  const auto again = parse(format(*value));
  return again.ok() && *again == *value ? "" : kind + " does not parse back. ";
}

}  // namespace

std::string FuzzUnits(const std::string& input) {
  constexpr int64_t kMost = int64_t{1} << 32;
  constexpr Nanos kDay = 86'400 * kSecond;
  return CheckParser(
             "A count", input,
             [](const std::string& text) { return ParseCount(text, 1, kMost); },
             [](int64_t count) { return std::to_string(count); },
             [](int64_t count) { return count >= 1 && count <= kMost; }) +
         CheckParser(
             "A size", input,
             [](const std::string& text) { return ParseSize(text, kMost); },
             FormatSize,
             [](int64_t size) { return size >= 0 && size <= kMost; }) +
         CheckParser("A duration", input, ParseDuration, FormatDuration,
                     [](Nanos time) { return time >= 0 && time <= kDay; }) +
         CheckParser("A rate", input, ParseRate, FormatNumber,
                     [](double rate) { return rate > 0 && rate <= kMaxRate; }) +
         CheckParser("An SLO", input, ParseSlo, FormatSlo, [](const Slo& slo) {
           return slo.percentile > 0 && slo.percentile < 100 && slo.limit > 0;
         });
}

}  // namespace p11bench
