#include "src/crypto/chunker.h"

#include <array>
#include <cstring>

#include "src/model/catalogue.h"

namespace p11bench {
namespace {

using Lanes = std::array<uint64_t, 8>;

// Folds `bytes`, which start at `position` of a stream, into a checksum. Each
// lane is a xorshift register of full period, so that errors neither cancel nor
// pass in another place. A hash would cost as much as the cipher.
void Fold(ByteView bytes, size_t position, Lanes& sum) {
  Lanes lanes = sum;
  for (size_t at = 0; at < bytes.size();) {
    const size_t offset = (position + at) % sizeof(lanes);
    const size_t size = std::min(sizeof(lanes) - offset, bytes.size() - at);
    Lanes words{};
    if (size == sizeof(words)) [[likely]] {
      std::memcpy(words.data(), &bytes[at], sizeof(words));
    } else {
      std::memcpy(reinterpret_cast<uint8_t*>(words.data()) + offset, &bytes[at],
                  size);
    }
    for (size_t index = 0; index < lanes.size(); ++index) {
      uint64_t& lane = lanes[index];
      if (offset == 0) {
        lane ^= lane << 7;
        lane ^= lane >> 9;
      }
      lane ^= words[index];
    }
    at += size;
  }
  sum = lanes;
}

}  // namespace

Chunker::Chunker(const Task& task, bool thorough)
    : chunk_(task.chunk_bytes),
      stream_(task.is_streamed() ? task.payload_bytes : 0),
      thorough_(thorough) {
  constexpr size_t kSlack = 1024;
  if (is_streamed() &&
      FindAlgorithm(task.algorithm)->operations.front() == "encrypt")
    scratch_.resize(2 * chunk_ + kMostHeld + kSlack);
}

Outcome Chunker::Absorb(size_t count, std::span<uint8_t> out, size_t& size) {
  const ByteView given = ByteView(scratch_).first(count);
  const size_t own = std::min(count, stream_ - summed_);
  if (thorough_ || calls_++ % 64 == 0) Fold(given.first(own), summed_, sum_);
  summed_ += own;
  if (summed_ > fed_ || count - own > out.size() - size)
    return Outcome::Wrong("a stream's output has the wrong length");
  std::ranges::copy(given.subspan(own), out.subspan(size).begin());
  size += count - own;
  // Where all chunks are alike, a call that writes too little must not pass on
  // old bytes.
  const uint8_t first = scratch_[0];
  if (thorough_) std::fill_n(scratch_.begin(), count, 0);
  scratch_[0] = ~first;
  return {};
}

Fingerprint Chunker::sum() const {
  return Fingerprint::Of(
      Fingerprint::Method::kValue,
      {reinterpret_cast<const uint8_t*>(sum_.data()), sizeof(sum_)});
}

}  // namespace p11bench
