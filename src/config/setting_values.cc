#include "src/config/setting_values.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "src/base/text.h"
#include "src/config/settings.h"
#include "src/model/catalogue.h"

namespace p11bench::setting {
namespace {

absl::StatusOr<std::string> OneOf(absl::string_view text, const char* what,
                                  const std::vector<std::string>& words) {
  const auto bare = [](absl::string_view word) {
    return absl::StrReplaceAll(Normalized(word, '-'), {{"-", ""}});
  };
  for (const std::string& word : words) {
    if (bare(word) == bare(text)) return word;
  }
  return UsageError("unknown ", what, " ", Quoted(text), "; did you mean '",
                    Nearest(Normalized(text, '-'), words),
                    "'? The choices are ", absl::StrJoin(words, ", "));
}

// The distinct words that `visit` adds for the catalogue's algorithms.
template <typename Visit>
std::vector<std::string> Vocabulary(Visit visit) {
  std::vector<std::string> words;
  for (const Algorithm& algorithm : Catalogue()) {
    visit(algorithm, [&](const std::string& word) {
      if (!word.empty() &&
          std::find(words.begin(), words.end(), word) == words.end())
        words.push_back(word);
    });
  }
  return words;
}

}  // namespace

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

absl::StatusOr<Nanos> PositiveDuration(absl::string_view text) {
  ASSIGN_OR_RETURN(const Nanos duration, ParseDuration(text));
  if (duration == 0)
    return UsageError(Quoted(text),
                      " is out of range; give a duration above 0");
  return duration;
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
  return OneOf(text, "algorithm",
               Vocabulary([](const Algorithm& algorithm, auto add) {
                 add(algorithm.name);
               }));
}

absl::StatusOr<std::string> OperationName(absl::string_view text) {
  return OneOf(text, "operation",
               Vocabulary([](const Algorithm& algorithm, auto add) {
                 for (const std::string& operation : algorithm.operations)
                   add(operation);
               }));
}

absl::StatusOr<int64_t> KeyBits(absl::string_view text) {
  ASSIGN_OR_RETURN(const int64_t bits, ParseCount(text, 1, 1'000'000));
  RETURN_IF_ERROR(OneOf(absl::StrCat(bits), "key size",
                        Vocabulary([](const Algorithm& algorithm, auto add) {
                          for (const KeySize& size : algorithm.sizes)
                            add(size.bits > 0 ? absl::StrCat(size.bits) : "");
                        }))
                      .status());
  return bits;
}

absl::StatusOr<std::string> ParameterSet(absl::string_view text) {
  return OneOf(text, "parameter set",
               Vocabulary([](const Algorithm& algorithm, auto add) {
                 for (const KeySize& size : algorithm.sizes)
                   add(size.parameter_set);
               }));
}

absl::StatusOr<std::string> HashName(absl::string_view text) {
  return OneOf(text, "hash",
               {"auto", "sha1", "sha224", "sha256", "sha384", "sha512"});
}

absl::StatusOr<std::string> Storage(absl::string_view text) {
  return OneOf(text, "key storage", {"session", "token"});
}
absl::StatusOr<std::string> Lookup(absl::string_view text) {
  return OneOf(text, "key lookup", {"once", "per-request"});
}
absl::StatusOr<std::string> LoadKindName(absl::string_view text) {
  return OneOf(text, "load", {"burst", "users", "rate"});
}
absl::StatusOr<std::string> Arrivals(absl::string_view text) {
  return OneOf(text, "arrival pattern", {"uniform", "poisson"});
}
absl::StatusOr<std::string> Format(absl::string_view text) {
  return OneOf(text, "format", {"console", "json", "csv"});
}

}  // namespace p11bench::setting
