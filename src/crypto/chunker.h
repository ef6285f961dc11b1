#ifndef P11BENCH_SRC_CRYPTO_CHUNKER_H_
#define P11BENCH_SRC_CRYPTO_CHUNKER_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "src/base/operation.h"
#include "src/base/stop.h"
#include "src/crypto/bytes.h"
#include "src/model/task.h"

namespace p11bench {

// Cuts a request into the calls of a multi-part operation. A streamed payload
// is one short input over and over, and its output is summed and not kept.
class Chunker {
 public:
  // A module that lags further behind is waiting for the end of the stream.
  static constexpr size_t kMostHeld = size_t{1} << 20;

  Chunker() = default;
  // Summing all of a stream would slow OpenSSL by a tenth, so unless it is
  // `thorough` it sums one chunk in 64.
  explicit Chunker(const Task& task, bool thorough = true);

  bool is_on() const { return chunk_ > 0; }
  bool is_streamed() const { return stream_ > 0; }

  // For a digest or a signature: calls `update` with each chunk, or once with
  // all of `input` if there are no chunks.
  template <typename Update>
  Outcome Feed(ByteView input, Update update) const {
    if (!is_on()) [[likely]]
      return update(input);
    return Cut(input, is_streamed() ? stream_ : input.size(), update);
  }

  // For a cipher. `update` gets a chunk, room for its output and a place for
  // the size; `end` gets the last two. A stream goes before `input`, and `out`
  // then gets only what follows the stream's own output, such as a tag.
  template <typename Update, typename End>
  Outcome Pump(ByteView input, std::span<uint8_t> out, size_t& size,
               Update update, End end) {
    size = fed_ = summed_ = calls_ = 0;
    sum_ = {};
    const auto take = [&](auto call) -> Outcome {
      size_t count = 0;
      RETURN_IF_FAILED(
          call(is_streamed() ? std::span(scratch_) : out.subspan(size), count));
      if (is_streamed()) return Absorb(count, out, size);
      size += count;
      return {};
    };
    const auto feed = [&](ByteView chunk) {
      fed_ += chunk.size();
      return take([&](std::span<uint8_t> room, size_t& count) {
        return update(chunk, room, count);
      });
    };
    RETURN_IF_FAILED(Cut(repeated_, stream_, feed));
    RETURN_IF_FAILED(Cut(input, input.size(), feed));
    RETURN_IF_FAILED(take(end));
    return summed_ == stream_
               ? Outcome{}
               : Outcome::Wrong("a stream's output has the wrong length");
  }

  // What the next Pump streams.
  void Repeat(ByteView input) { repeated_ = input; }
  // During a Pump.
  bool holds_back() const {
    return is_streamed() && fed_ - summed_ > chunk_ + kMostHeld;
  }
  std::span<uint8_t> scratch() { return scratch_; }
  // Of the last Pump's stream. It does not depend on how the output was cut.
  Fingerprint sum() const;

 private:
  template <typename Update>
  Outcome Cut(ByteView input, size_t total, Update& update) const {
    for (size_t done = 0, at = 0; done < total;) {
      if (at == input.size()) {
        if (Stop::requested()) return Outcome::Interrupted();
        at = 0;
      }
      const size_t size = std::min({chunk_, total - done, input.size() - at});
      RETURN_IF_FAILED(update(input.subspan(at, size)));
      at += size;
      done += size;
    }
    return {};
  }

  Outcome Absorb(size_t count, std::span<uint8_t> out, size_t& size);

  size_t chunk_ = 0;
  size_t stream_ = 0;
  bool thorough_ = true;
  ByteView repeated_;
  Bytes scratch_;
  size_t fed_ = 0, summed_ = 0, calls_ = 0;
  std::array<uint64_t, 8> sum_{};
};

inline constexpr char kWrongStream[] =
    "a stream's output differs from OpenSSL's";

}  // namespace p11bench

#endif  // P11BENCH_SRC_CRYPTO_CHUNKER_H_
