#include "src/base/text.h"

#include <iconv.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"

namespace p11bench {
namespace {

// The length of the printable character that starts `text`, or 0.
size_t PrintableLength(absl::string_view text) {
  const auto byte = [&](size_t index) {
    return static_cast<unsigned char>(text[index]);
  };
  if (byte(0) < 0x80) return absl::ascii_isprint(byte(0)) ? 1 : 0;
  if (byte(0) < 0xC2 || byte(0) > 0xF4) return 0;
  const size_t length = byte(0) < 0xE0 ? 2 : byte(0) < 0xF0 ? 3 : 4;
  if (text.size() < length) return 0;
  for (size_t index = 1; index < length; ++index) {
    if ((byte(index) & 0xC0) != 0x80) return 0;
  }
  // C1 controls, overlong forms, surrogates and what lies beyond U+10FFFF.
  const bool excluded = (byte(0) == 0xC2 && byte(1) < 0xA0) ||
                        (byte(0) == 0xE0 && byte(1) < 0xA0) ||
                        (byte(0) == 0xF0 && byte(1) < 0x90) ||
                        (byte(0) == 0xED && byte(1) >= 0xA0) ||
                        (byte(0) == 0xF4 && byte(1) >= 0x90);
  // Line separators, changes of direction, and what XML cannot hold.
  const absl::string_view character = text.substr(0, length);
  const bool misleads =
      (character >= "\xE2\x80\xA8" && character <= "\xE2\x80\xAE") ||
      (character >= "\xE2\x81\xA6" && character <= "\xE2\x81\xA9") ||
      character == "\xEF\xBF\xBE" || character == "\xEF\xBF\xBF";
  return excluded || misleads ? 0 : length;
}

// Letters added, dropped, changed, or swapped with a neighbour.
size_t EditDistance(absl::string_view a, absl::string_view b) {
  std::vector cost(a.size() + 1, std::vector<size_t>(b.size() + 1));
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      cost[i][j] =
          i == 0 || j == 0
              ? i + j
              : std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1,
                          cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
    }
  }
  return cost.back().back();
}

}  // namespace

std::string Printable(absl::string_view text) {
  std::string result;
  while (!text.empty()) {
    const size_t length = PrintableLength(text);
    if (length == 0) {
      absl::StrAppendFormat(&result, "\\x%02x",
                            static_cast<unsigned char>(text[0]));
    } else {
      result.append(text.data(), length);
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return result;
}

std::string Quoted(absl::string_view text) {
  constexpr size_t kLongest = 200;
  return absl::StrCat("'", Printable(text.substr(0, kLongest)),
                      text.size() > kLongest ? "...'" : "'");
}

std::string ShellQuoted(absl::string_view word) {
  const bool plain =
      !word.empty() && std::all_of(word.begin(), word.end(), [](char letter) {
        return absl::ascii_isalnum(letter) ||
               absl::StrContains("_-+=:,./%@", letter);
      });
  if (plain) return std::string(word);
  return absl::StrCat("'", absl::StrReplaceAll(word, {{"'", "'\\''"}}), "'");
}

std::string Counted(int64_t count, absl::string_view one,
                    absl::string_view many) {
  if (count == 1) return absl::StrCat("1 ", one);
  return many.empty() ? absl::StrCat(count, " ", one, "s")
                      : absl::StrCat(count, " ", many);
}

std::string Normalized(absl::string_view word, char separator) {
  std::string result = absl::AsciiStrToLower(absl::StripAsciiWhitespace(word));
  std::replace_if(
      result.begin(), result.end(),
      [](char letter) { return letter == '-' || letter == '_'; }, separator);
  return result;
}

std::string Suggestion(absl::string_view word,
                       const std::vector<std::string>& candidates,
                       absl::string_view prefix) {
  word = word.substr(0, 64);
  const size_t allowed = word.size() <= 5 ? 1 : 2;
  size_t least = allowed + 1;
  std::string suggestion;
  for (const std::string& candidate : candidates) {
    size_t distance = EditDistance(word, absl::AsciiStrToLower(candidate));
    if (word.size() >= 4 && absl::StrContains(candidate, word))
      distance = std::min(distance, allowed);
    if (distance >= least) continue;
    least = distance;
    suggestion = absl::StrCat(" (did you mean '", prefix, candidate, "'?)");
  }
  return suggestion;
}

std::string DecodeTextFile(absl::string_view content) {
  if (!absl::StartsWith(content, "\xFF\xFE") &&
      !absl::StartsWith(content, "\xFE\xFF")) {
    return std::string(absl::StripPrefix(content, "\xEF\xBB\xBF"));
  }
  std::string input(content);
  std::string output(2 * input.size(), '\0');
  char* from = input.data();
  char* to = output.data();
  size_t from_left = input.size();
  size_t to_left = output.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<intptr_t>(converter) == -1) return input;
  iconv(converter, &from, &from_left, &to, &to_left);
  iconv_close(converter);
  output.resize(output.size() - to_left);
  return from_left == 0 ? output : input;
}

std::string Digest(absl::string_view text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(),
         digest.data());
  return absl::BytesToHexString(
      {reinterpret_cast<const char*>(digest.data()), digest.size()});
}

}  // namespace p11bench
