#ifndef P11BENCH_SRC_BASE_TEXT_H_
#define P11BENCH_SRC_BASE_TEXT_H_

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace p11bench {

// `text` with control characters and invalid UTF-8 spelled as \xNN, so that a
// token's label cannot drive the terminal.
std::string Printable(absl::string_view text);

// Printable, in single quotes, and cut short if long.
std::string Quoted(absl::string_view text);

// One word for a POSIX shell.
std::string ShellQuoted(absl::string_view word);

// "1 key", "2 keys". `many` is for what does not just take an s.
std::string Counted(int64_t count, absl::string_view one,
                    absl::string_view many = "");

// Lower case, trimmed, and with `separator` for every hyphen and underscore.
std::string Normalized(absl::string_view word, char separator);

// " (did you mean 'NAME'?)" if `word` is a slip or two from a candidate, or
// part of one, and else nothing. `prefix` goes before the name.
std::string Suggestion(absl::string_view word,
                       const std::vector<std::string>& candidates,
                       absl::string_view prefix = "");

// A file's text as UTF-8, without the byte order mark or the UTF-16 that
// Windows editors save.
std::string DecodeTextFile(absl::string_view content);

template <typename Range = std::vector<std::string>, typename Value>
bool Lists(const Range& values, const Value& value) {
  return std::find(values.begin(), values.end(), value) != values.end();
}

// The SHA-256 of `text`, in hexadecimal.
std::string Digest(absl::string_view text);

}  // namespace p11bench

#endif  // P11BENCH_SRC_BASE_TEXT_H_
