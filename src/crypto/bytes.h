#ifndef P11BENCH_SRC_CRYPTO_BYTES_H_
#define P11BENCH_SRC_CRYPTO_BYTES_H_

#include <array>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "absl/strings/string_view.h"

namespace p11bench {

using Bytes = std::vector<uint8_t>;
using ByteView = std::span<const uint8_t>;

// From OpenSSL's generator, which the operating system seeds.
Bytes RandomBytes(size_t size);

inline ByteView AsBytes(absl::string_view text) {
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}
inline absl::string_view AsText(ByteView bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline bool SameBytes(ByteView a, ByteView b) {
  return a.size() == b.size() &&
         (a.empty() || std::memcmp(a.data(), b.data(), a.size()) == 0);
}

// IVs that count up from a random 96-bit start. The key may be someone's real
// key, so no IV may repeat across workers or runs.
class IvCounter {
 public:
  static constexpr size_t kGcmBytes = 12;
  using Iv = std::array<uint8_t, 16>;

  IvCounter() {
    std::memcpy(words_.data(), RandomBytes(sizeof(words_)).data(),
                sizeof(words_));
  }

  // The first 8 bytes change every time, so any IV length may be cut from it.
  void Next(Iv& iv) {
    // Word by word: one wide load of a word just stored would stall.
    const uint64_t low = ++words_[0];
    if (low == 0) [[unlikely]]
      ++words_[1];
    std::memcpy(iv.data(), &low, sizeof(low));
    std::memcpy(iv.data() + sizeof(low), &words_[1], sizeof(low));
  }

 private:
  std::array<uint64_t, 2> words_{};
};

// Stands for a secret that a token may never reveal.
struct Fingerprint {
  enum class Method : uint8_t {
    kValue,  // A 32-byte secret itself; the SHA-256 of any other.
    kAes,    // Its encryption of a zero block.
    kHmac,   // Its HMAC-SHA-256 of a zero block.
  };
  static constexpr std::array<uint8_t, 16> kZeroBlock{};

  static Fingerprint Of(Method method, ByteView secret);

  bool operator==(const Fingerprint&) const = default;

  Method method = Method::kValue;
  std::array<uint8_t, 32> bytes{};
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_CRYPTO_BYTES_H_
