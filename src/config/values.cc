#include "src/config/values.h"

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "src/model/catalogue.h"
#include "src/model/task.h"

namespace p11bench::values {

absl::StatusOr<std::string> OneOf(absl::string_view text,
                                  std::vector<std::string> words) {
  const auto bare = [](absl::string_view word) {
    return absl::StrReplaceAll(Normalized(word, '-'), {{"-", ""}});
  };
  std::vector<std::string> choices;
  for (std::string& word : words) {
    if (word.empty() || Lists(choices, word)) continue;
    if (bare(word) == bare(text)) return word;
    choices.push_back(std::move(word));
  }
  return UsageError(Quoted(text), " is not known",
                    Suggestion(Normalized(text, '-'), choices),
                    "; the choices are ", absl::StrJoin(choices, ", "));
}

absl::StatusOr<std::string> Text(absl::string_view text) {
  return std::string(text);
}

absl::StatusOr<bool> Switch(absl::string_view text) {
  bool value = false;
  if (absl::SimpleAtob(text, &value)) return value;
  return UsageError(Quoted(text), " is neither true nor false");
}

absl::StatusOr<int64_t> Bytes(absl::string_view text) {
  return ParseSize(text, kMaxPayload);
}

absl::StatusOr<int64_t> Payload(absl::string_view text) {
  return ParseSize(text, kMaxStream, "64 MiB, or with --chunk to 16 GiB");
}

absl::StatusOr<Nanos> PositiveDuration(absl::string_view text) {
  ASSIGN_OR_RETURN(const Nanos duration, ParseDuration(text));
  if (duration > 0) return duration;
  return UsageError(Quoted(text), " is out of range; give a duration above 0");
}

absl::StatusOr<std::pair<std::string, std::string>> KeyValue(
    absl::string_view text) {
  const std::pair<std::string, std::string> pair =
      absl::StrSplit(text, absl::MaxSplits('=', 1));
  if (pair.first.empty() || pair.first.size() == text.size())
    return UsageError(Quoted(text), " is not KEY=VALUE");
  return pair;
}

absl::StatusOr<std::string> AlgorithmName(absl::string_view text) {
  std::vector<std::string> words;
  for (const Algorithm& algorithm : Catalogue())
    words.push_back(algorithm.name);
  return OneOf(text, words);
}

absl::StatusOr<std::string> OperationName(absl::string_view text) {
  std::vector<std::string> words;
  for (const Algorithm& each : Catalogue())
    words.insert(words.end(), each.operations.begin(), each.operations.end());
  return OneOf(text, words);
}

absl::StatusOr<int64_t> KeyBits(absl::string_view text) {
  ASSIGN_OR_RETURN(const int64_t bits, ParseCount(text, 1, 1'000'000));
  std::vector<std::string> words;
  for (const Algorithm& algorithm : Catalogue()) {
    for (const KeySize& size : algorithm.sizes)
      words.push_back(size.bits > 0 ? absl::StrCat(size.bits) : "");
  }
  RETURN_IF_ERROR(OneOf(absl::StrCat(bits), words).status());
  return bits;
}

absl::StatusOr<std::string> ParameterSet(absl::string_view text) {
  std::vector<std::string> words;
  for (const Algorithm& algorithm : Catalogue()) {
    for (const KeySize& size : algorithm.sizes)
      words.push_back(size.parameter_set);
  }
  return OneOf(text, words);
}

absl::StatusOr<std::string> HashName(absl::string_view text) {
  return OneOf(text,
               {kAutoHash, "sha1", "sha224", "sha256", "sha384", "sha512"});
}

}  // namespace p11bench::values
