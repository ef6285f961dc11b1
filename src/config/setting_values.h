// Parsers for the values of settings, and the abseil flag type that holds one.

#ifndef P11BENCH_SRC_CONFIG_SETTING_VALUES_H_
#define P11BENCH_SRC_CONFIG_SETTING_VALUES_H_

#include <algorithm>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/model/units.h"

namespace p11bench::setting {

template <auto Parse>
using ParsedType = typename std::invoke_result_t<decltype(Parse),
                                                 absl::string_view>::value_type;

// A flag's value. Its text is empty until it is given.
template <auto Parse>
struct Value {
  ParsedType<Parse> parsed{};
  std::string text;
};

template <auto Parse>
bool AbslParseFlag(absl::string_view text, Value<Parse>* value,
                   std::string* error) {
  *value = {};
  if (text.empty()) return true;  // Abseil parses the default back.
  auto parsed = Parse(text);
  if (!parsed.ok()) {
    *error = std::string(parsed.status().message());
    return false;
  }
  *value = {*std::move(parsed), std::string(text)};
  return true;
}

template <auto Parse>
std::string AbslUnparseFlag(const Value<Parse>& value) {
  return value.text;
}

// Comma-separated values, each kept once.
template <auto Parse>
absl::StatusOr<std::vector<ParsedType<Parse>>> List(absl::string_view text) {
  constexpr size_t kLongest = 1000;
  std::vector<ParsedType<Parse>> values;
  for (const absl::string_view item :
       absl::StrSplit(text, ',', absl::SkipWhitespace())) {
    ASSIGN_OR_RETURN(auto value, Parse(absl::StripAsciiWhitespace(item)));
    if (std::find(values.begin(), values.end(), value) == values.end())
      values.push_back(std::move(value));
    if (values.size() > kLongest)
      return UsageError("a list holds at most ", kLongest, " values");
  }
  if (values.empty()) return UsageError("needs a value");
  return values;
}

template <int64_t kMin, int64_t kMax>
absl::StatusOr<int64_t> Count(absl::string_view text) {
  return ParseCount(text, kMin, kMax);
}

absl::StatusOr<std::string> Text(absl::string_view text);
absl::StatusOr<bool> Switch(absl::string_view text);
absl::StatusOr<int64_t> Bytes(absl::string_view text);
absl::StatusOr<Nanos> PositiveDuration(absl::string_view text);
absl::StatusOr<std::pair<std::string, std::string>> KeyValue(
    absl::string_view text);

// Each takes one word of its vocabulary, in any letter case.
absl::StatusOr<std::string> AlgorithmName(absl::string_view text);
absl::StatusOr<std::string> OperationName(absl::string_view text);
absl::StatusOr<int64_t> KeyBits(absl::string_view text);
absl::StatusOr<std::string> ParameterSet(absl::string_view text);
absl::StatusOr<std::string> HashName(absl::string_view text);
absl::StatusOr<std::string> Storage(absl::string_view text);
absl::StatusOr<std::string> Lookup(absl::string_view text);
absl::StatusOr<std::string> LoadKindName(absl::string_view text);
absl::StatusOr<std::string> Arrivals(absl::string_view text);
absl::StatusOr<std::string> Format(absl::string_view text);

}  // namespace p11bench::setting

#endif  // P11BENCH_SRC_CONFIG_SETTING_VALUES_H_
