// Parsers for the values of settings.

#ifndef P11BENCH_SRC_CONFIG_VALUES_H_
#define P11BENCH_SRC_CONFIG_VALUES_H_

#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "src/base/errors.h"
#include "src/base/names.h"
#include "src/base/status_macros.h"
#include "src/base/text.h"
#include "src/model/units.h"

namespace p11bench::values {

template <auto Parse>
using Parsed = typename std::invoke_result_t<decltype(Parse),
                                             absl::string_view>::value_type;

// Comma-separated values, each kept once.
template <auto Parse>
absl::StatusOr<std::vector<Parsed<Parse>>> List(absl::string_view text) {
  constexpr size_t kLongest = 1000;
  std::vector<Parsed<Parse>> values;
  for (const absl::string_view item :
       absl::StrSplit(text, ',', absl::SkipWhitespace())) {
    ASSIGN_OR_RETURN(auto value, Parse(absl::StripAsciiWhitespace(item)));
    if (!Lists(values, value)) values.push_back(std::move(value));
    if (values.size() > kLongest)
      return UsageError("a list holds at most ", kLongest, " values");
  }
  if (values.empty()) return UsageError("needs a value");
  return values;
}

template <int64_t kMax>
absl::StatusOr<int64_t> UpTo(absl::string_view text) {
  return ParseCount(text, 1, kMax);
}

// One of `words`, in any letter case and with or without its hyphens.
absl::StatusOr<std::string> OneOf(absl::string_view text,
                                  std::vector<std::string> words);

template <typename Enum>
absl::StatusOr<Enum> Choice(absl::string_view text) {
  constexpr auto kNames = NamesOf(Enum{});
  ASSIGN_OR_RETURN(const std::string word,
                   OneOf(text, {kNames.begin(), kNames.end()}));
  return *FromName<Enum>(word);
}

absl::StatusOr<std::string> Text(absl::string_view text);
absl::StatusOr<bool> Switch(absl::string_view text);
absl::StatusOr<int64_t> Bytes(absl::string_view text);
absl::StatusOr<int64_t> Payload(absl::string_view text);
absl::StatusOr<Nanos> PositiveDuration(absl::string_view text);
absl::StatusOr<std::pair<std::string, std::string>> KeyValue(
    absl::string_view text);

// Words of the catalogue of algorithms.
absl::StatusOr<std::string> AlgorithmName(absl::string_view text);
absl::StatusOr<std::string> OperationName(absl::string_view text);
absl::StatusOr<int64_t> KeyBits(absl::string_view text);
absl::StatusOr<std::string> ParameterSet(absl::string_view text);
absl::StatusOr<std::string> HashName(absl::string_view text);

}  // namespace p11bench::values

#endif  // P11BENCH_SRC_CONFIG_VALUES_H_
