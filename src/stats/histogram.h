#ifndef P11BENCH_SRC_STATS_HISTOGRAM_H_
#define P11BENCH_SRC_STATS_HISTOGRAM_H_

#include <algorithm>
#include <bit>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "src/base/clock.h"

namespace p11bench {

// Times in log-linear buckets: exact below 128 ns, then 64 to an octave, so a
// bucket's middle is within 0.8% of any sample in it. 12 KB at most, whatever
// is recorded.
class Histogram {
 public:
  struct Bucket {
    Nanos low = 0;
    Nanos high = 0;  // Exclusive.
    int64_t count = 0;
  };

  static constexpr int kSubBucketBits = 6;
  static constexpr int kRangeBits =
      48;  // Three days; longer times are clamped.
  static constexpr Nanos kLongest = (Nanos{1} << kRangeBits) - 1;

  // The bucket that holds `time`, with no count.
  static Bucket BucketOf(Nanos time) { return Bounds(IndexOf(time)); }

  // How many samples the percentile (0 to 100) needs to mean anything.
  static int64_t SamplesNeeded(double percentile);

  // Makes room for times up to 8 s, in 7 KB, so that Record need not. An
  // unused histogram takes none.
  void Reserve() {
    counts_.resize(std::max(counts_.size(), IndexOf(kUsualLimit)));
  }

  // The timed path's entry; needs Reserve.
  void Record(Nanos time) {
    if (static_cast<uint64_t>(time) >= kUsualLimit) [[unlikely]]
      return Add(time, 1);
    const size_t index = IndexOf(time);
    if (++counts_[index] == 0) [[unlikely]]
      ++wraps_[index];
    ++count_;
    sum_ += static_cast<double>(time);
    min_ = std::min(min_, time);
    max_ = std::max(max_, time);
  }

  void Add(Nanos time, int64_t count);
  void Merge(const Histogram& other);
  void Clear();  // Keeps its room.

  // Replaces the figures that buckets alone cannot give, after reading a copy.
  void SetExactFigures(Nanos min, Nanos max, double sum);

  int64_t count() const { return count_; }
  Nanos min() const { return min_; }
  Nanos max() const { return max_; }
  double sum() const { return sum_; }
  double Mean() const { return sum_ / static_cast<double>(count_); }

  // By nearest rank; nothing if there are too few samples.
  std::optional<Nanos> Percentile(double percentile) const;

  // Samples that may be above `limit`: its own bucket counts against it.
  int64_t CountAbove(Nanos limit) const;

  // The non-empty buckets, in rising order.
  std::vector<Bucket> Buckets() const;

 private:
  static constexpr Nanos kUsualLimit = Nanos{1} << 33;
  static constexpr size_t kBuckets = size_t{kRangeBits - kSubBucketBits + 1}
                                     << kSubBucketBits;

  static size_t IndexOf(Nanos time) {
    const auto bits = static_cast<uint64_t>(time);
    const int shift =
        63 - kSubBucketBits - std::countl_zero(bits | (1U << kSubBucketBits));
    return (static_cast<size_t>(shift) << kSubBucketBits) + (bits >> shift);
  }
  static Bucket Bounds(size_t index);

  int64_t CountAt(size_t index) const;
  void AddAt(size_t index, int64_t count);

  // 32-bit counts halve the memory of 1000 workers; wraps_ holds the carries.
  std::vector<uint32_t> counts_;
  int64_t count_ = 0;
  double sum_ = 0;
  Nanos min_ = kNever;
  Nanos max_ = 0;
  std::map<size_t, int64_t> wraps_;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_STATS_HISTOGRAM_H_
