#ifndef P11BENCH_SRC_BASE_HEX_H_
#define P11BENCH_SRC_BASE_HEX_H_

#include <charconv>
#include <string>

#include "absl/strings/string_view.h"

namespace p11bench {

// The bytes of valid hexadecimal text. Abseil's function for this differs
// between the versions that we build with.
inline std::string FromHex(absl::string_view digits) {
  std::string bytes;
  for (size_t index = 0; index + 1 < digits.size(); index += 2) {
    unsigned char byte = 0;
    std::from_chars(&digits[index], &digits[index] + 2, byte, 16);
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

}  // namespace p11bench

#endif  // P11BENCH_SRC_BASE_HEX_H_
