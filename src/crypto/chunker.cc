#include "src/crypto/chunker.h"

#include <array>
#include <bit>
#include <cstring>
#include <numeric>

#include "src/model/catalogue.h"

namespace p11bench {
namespace {

// Adds up the words of a stream, of which `bytes` start at `position`.
uint64_t SumOfWords(ByteView bytes, size_t position) {
  uint64_t sum = 0;
  size_t at = 0;
  const auto add_byte = [&] {
    std::array<uint8_t, 8> word{};
    word[(position + at) % 8] = bytes[at];
    sum += std::bit_cast<uint64_t>(word);
    ++at;
  };
  while (at < bytes.size() && (position + at) % 8 != 0) add_byte();
  // Side by side, so that the compiler makes vectors of them.
  std::array<uint64_t, 4> lanes{};
  for (std::array<uint64_t, 4> words; at + sizeof(words) <= bytes.size();
       at += sizeof(words)) {
    std::memcpy(words.data(), &bytes[at], sizeof(words));
    for (size_t lane = 0; lane < lanes.size(); ++lane)
      lanes[lane] += words[lane];
  }
  while (at < bytes.size()) add_byte();
  return std::accumulate(lanes.begin(), lanes.end(), sum);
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
  if (thorough_ || calls_++ % 64 == 0)
    sum_ += SumOfWords(given.first(own), summed_);
  summed_ += own;
  if (summed_ > fed_ || count - own > out.size() - size)
    return Outcome::Wrong("a stream's output has the wrong length");
  std::ranges::copy(given.subspan(own), out.subspan(size).begin());
  size += count - own;
  // Where all chunks are alike, a call that writes nothing must not pass on old
  // bytes.
  scratch_[0] = ~scratch_[0];
  return {};
}

Fingerprint Chunker::sum() const {
  Fingerprint print;
  std::memcpy(print.bytes.data(), &sum_, sizeof(sum_));
  return print;
}

}  // namespace p11bench
