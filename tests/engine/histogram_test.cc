#include "src/stats/histogram.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <tuple>
#include <vector>

namespace p11bench {
namespace {

std::vector<Nanos> RandomTimes(uint64_t seed, size_t count) {
  std::mt19937_64 random(seed);
  std::lognormal_distribution<double> time(3 + seed % 18, 0.1 + seed % 3);
  std::vector<Nanos> times(count);
  for (Nanos& sample : times) sample = static_cast<Nanos>(time(random));
  return times;
}

Histogram Recorded(const std::vector<Nanos>& times) {
  Histogram histogram;
  histogram.Reserve();
  for (const Nanos time : times) histogram.Record(time);
  return histogram;
}

auto Content(const Histogram& histogram) {
  std::vector<int64_t> content = {histogram.count(), histogram.min(),
                                  histogram.max()};
  for (const Histogram::Bucket& bucket : histogram.Buckets())
    content.insert(content.end(), {bucket.low, bucket.count});
  return content;
}

TEST(Histogram, PercentilesAreWithinOnePercentOfTheSamples) {
  for (uint64_t seed = 0; seed < 36; ++seed) {
    std::vector<Nanos> times = RandomTimes(seed, 1000 + 37 * seed);
    const Histogram histogram = Recorded(times);
    std::sort(times.begin(), times.end());
    EXPECT_EQ(histogram.min(), times.front());
    EXPECT_EQ(histogram.max(), times.back());
    for (const size_t per_mille : {10, 500, 900, 950, 990, 999}) {
      const Nanos exact = times[(per_mille * times.size() + 999) / 1000 - 1];
      EXPECT_NEAR(histogram.Percentile(per_mille / 10.0).value_or(-1), exact,
                  0.01 * exact)
          << "seed " << seed << ", per mille " << per_mille;
    }
  }
}

TEST(Histogram, BucketsTileTheRangeAndAreNarrow) {
  Nanos low = 0;
  while (low <= Histogram::kLongest) {
    const Histogram::Bucket bucket = Histogram::BucketOf(low);
    ASSERT_EQ(bucket.low, low);
    ASSERT_EQ(Histogram::BucketOf(bucket.high - 1).low, low);
    ASSERT_LE(bucket.high - low, std::max<Nanos>(1, low / 64));
    low = bucket.high;
  }
}

TEST(Histogram, MergingIsLikeRecordingTogether) {
  Histogram merged;
  std::vector<Nanos> all;
  for (uint64_t seed = 0; seed < 20; ++seed) {
    const std::vector<Nanos> times = RandomTimes(seed, seed % 5 * 40);
    merged.Merge(Recorded(times));
    merged.Merge(Histogram());
    all.insert(all.end(), times.begin(), times.end());
    ASSERT_EQ(Content(merged), Content(Recorded(all))) << "seed " << seed;
  }
  EXPECT_DOUBLE_EQ(merged.Mean(), Recorded(all).Mean());
}

TEST(Histogram, CountsPastThirtyTwoBits) {
  constexpr int64_t kWrap = int64_t{1} << 32;
  Histogram histogram;
  histogram.Add(50, kWrap - 1);
  histogram.Record(50);
  histogram.Add(100, 3 * kWrap + 5);
  Histogram twice = histogram;
  twice.Merge(histogram);
  EXPECT_EQ(Content(twice),
            (std::vector<int64_t>{8 * kWrap + 10, 50, 100, 50, 2 * kWrap, 100,
                                  6 * kWrap + 10}));
  EXPECT_EQ(twice.Percentile(24), 50);
  EXPECT_EQ(twice.Percentile(26), 100);
}

TEST(Histogram, APercentileNeedsEnoughSamples) {
  for (const auto& [percentile, needed] : {std::tuple{50.0, 2},
                                           {90.0, 10},
                                           {99.0, 100},
                                           {99.9, 1000},
                                           {99.99, 10'000},
                                           {99.9999, 1'000'000}}) {
    Histogram histogram;
    histogram.Add(7, needed - 1);
    EXPECT_FALSE(histogram.Percentile(percentile)) << percentile;
    histogram.Add(7, 1);
    EXPECT_EQ(histogram.Percentile(percentile), 7) << percentile;
  }
}

TEST(Histogram, ClampsImpossibleTimes) {
  const Histogram histogram = Recorded({-5, kNever});
  EXPECT_EQ(histogram.min(), 0);
  EXPECT_EQ(histogram.max(), Histogram::kLongest);
  EXPECT_EQ(histogram.Buckets().size(), 2U);
}

TEST(Histogram, NeverUndercountsWhatIsAboveALimit) {
  const std::vector<Nanos> times = RandomTimes(13, 500);
  const Histogram histogram = Recorded(times);
  const auto above = [&](double limit) {
    return std::count_if(times.begin(), times.end(),
                         [&](Nanos time) { return time > limit; });
  };
  for (const Nanos limit : RandomTimes(31, 50)) {
    EXPECT_GE(histogram.CountAbove(limit), above(limit));
    EXPECT_LE(histogram.CountAbove(limit), above(0.98 * limit));
  }
  EXPECT_EQ(histogram.CountAbove(histogram.max()), 0);
}

}  // namespace
}  // namespace p11bench
