#include "src/stats/histogram.h"

#include <cmath>

namespace p11bench {
namespace {

// Keeps 99.9% of 1000 at 999 in spite of binary fractions.
int64_t CeilingWithSlack(double value) {
  return static_cast<int64_t>(std::ceil(value * (1 - 1e-10)));
}

}  // namespace

int64_t Histogram::SamplesNeeded(double percentile) {
  return CeilingWithSlack(100 / (100 - percentile));
}

Histogram::Bucket Histogram::Bounds(size_t index) {
  const size_t shift = std::max<size_t>(index >> kSubBucketBits, 1) - 1;
  const auto mantissa = static_cast<Nanos>(index - (shift << kSubBucketBits));
  return {mantissa << shift, (mantissa + 1) << shift, 0};
}

int64_t Histogram::CountAt(size_t index) const {
  const auto wrapped = wraps_.find(index);
  return counts_[index] + (wrapped == wraps_.end() ? 0 : wrapped->second << 32);
}

void Histogram::AddAt(size_t index, int64_t count) {
  if (index >= counts_.size())
    counts_.resize(index < IndexOf(kUsualLimit) ? IndexOf(kUsualLimit)
                                                : kBuckets);
  const int64_t total = counts_[index] + count;
  counts_[index] = static_cast<uint32_t>(total);
  if (total >> 32 != 0) wraps_[index] += total >> 32;
  count_ += count;
}

void Histogram::Add(Nanos time, int64_t count) {
  if (count <= 0) return;
  time = std::clamp<Nanos>(time, 0, kLongest);
  AddAt(IndexOf(time), count);
  SetExactFigures(
      std::min(min_, time), std::max(max_, time),
      sum_ + static_cast<double>(time) * static_cast<double>(count));
}

void Histogram::Merge(const Histogram& other) {
  if (other.count_ == 0) return;
  for (size_t index = IndexOf(other.min_); index <= IndexOf(other.max_);
       ++index) {
    if (other.counts_[index] != 0 || !other.wraps_.empty())
      AddAt(index, other.CountAt(index));
  }
  SetExactFigures(std::min(min_, other.min_), std::max(max_, other.max_),
                  sum_ + other.sum_);
}

void Histogram::Clear() {
  if (count_ == 0) return;
  std::fill(&counts_[IndexOf(min_)], &counts_[IndexOf(max_)] + 1, 0);
  wraps_.clear();
  count_ = max_ = 0;
  sum_ = 0;
  min_ = kNever;
}

void Histogram::SetExactFigures(Nanos min, Nanos max, double sum) {
  max_ = std::clamp<Nanos>(max, 0, kLongest);
  min_ = std::clamp<Nanos>(min, 0, max_);
  sum_ = sum;
}

std::optional<Nanos> Histogram::Percentile(double percentile) const {
  if (count_ < SamplesNeeded(percentile)) return std::nullopt;
  int64_t rank =
      CeilingWithSlack(percentile / 100 * static_cast<double>(count_));
  for (const Bucket& bucket : Buckets()) {
    rank -= bucket.count;
    if (rank <= 0)
      return std::clamp((bucket.low + bucket.high) / 2, min_, max_);
  }
  return max_;
}

int64_t Histogram::CountAbove(Nanos limit) const {
  if (max_ <= limit) return 0;
  int64_t above = 0;
  for (const Bucket& bucket : Buckets()) {
    if (bucket.high > limit) above += bucket.count;
  }
  return above;
}

std::vector<Histogram::Bucket> Histogram::Buckets() const {
  std::vector<Bucket> buckets;
  for (size_t index = 0; index < counts_.size(); ++index) {
    if (counts_[index] == 0 && wraps_.empty()) continue;
    if (const int64_t count = CountAt(index); count > 0) {
      buckets.push_back(Bounds(index));
      buckets.back().count = count;
    }
  }
  return buckets;
}

}  // namespace p11bench
