// The order of a mix's requests, the sum of a stream, and who is unfinished.

#include <cmath>
#include <random>
#include <vector>

#include "src/crypto/chunker.h"
#include "src/crypto/deck.h"
#include "src/stats/measurement.h"
#include "tests/unit/support.h"

namespace p11bench {
namespace {

TEST(Deck, KeepsAnyWeightsOverAFewRounds) {
  std::mt19937 random(16);
  for (int trial = 0; trial < 10; ++trial) {
    std::vector<double> weights(2 + random() % 8);
    double total = 0;
    for (double& weight : weights)
      total += weight = 1 + static_cast<double>(random() % 700) / 10;
    Deck deck(weights, trial);
    // Two workers that share a place draw what one would.
    std::array hands = {deck.HandFor(0, true), deck.HandFor(1, true)};
    const int draws = static_cast<int>(
        3 * std::max(100.0, 20 * total / std::ranges::min(weights)));
    std::vector<int> counts(weights.size());
    for (int draw = 0; draw < draws; ++draw)
      ++counts.at(hands[random() % 2].Draw());
    for (size_t choice = 0; choice < weights.size(); ++choice)
      EXPECT_NEAR(counts[choice], draws * weights[choice] / total, 5) << trial;
  }
}

// An even pattern would hide what a few slow requests in a row do to the rest.
TEST(Deck, PutsRareChoicesTogetherAsChanceWould) {
  Deck deck({98, 2}, 16);
  Deck::Hand hand = deck.HandFor(0, false);
  int crowded = 0;
  constexpr int kStretches = 1200;
  for (int stretch = 0; stretch < kStretches; ++stretch) {
    uint32_t rare = 0;
    for (int draw = 0; draw < 50; ++draw) rare += hand.Draw();
    crowded += rare >= 3 ? 1 : 0;
  }
  // The binomial distribution gives 7.8%.
  EXPECT_NEAR(crowded, 0.078 * kStretches, 30);
}

// The sum of a stream from a cipher that copies it, but lags by up to
// `most_lag`.
Fingerprint SumOfCopy(const Bytes& input, size_t most_lag,
                      const std::vector<size_t>& flipped = {}) {
  Task task;
  task.algorithm = "aes-ctr";
  task.payload_bytes = kMaxPayload + 13;
  task.chunk_bytes = std::ssize(input);
  Chunker chunker(task);
  chunker.Repeat(input);
  std::mt19937 random(most_lag);
  Bytes held;
  size_t given = 0;
  const auto give = [&](size_t kept, std::span<uint8_t> out, size_t& size) {
    size = held.size() - kept;
    std::memcpy(out.data(), held.data(), size);
    for (const size_t at : flipped) {
      if (at - given < size) out[at - given] ^= 1;
    }
    held.erase(held.begin(), held.begin() + static_cast<ptrdiff_t>(size));
    given += size;
    return Outcome{};
  };
  size_t size = 0;
  EXPECT_TRUE(
      chunker
          .Pump(
              {}, {}, size,
              [&](ByteView chunk, std::span<uint8_t> out, size_t& count) {
                held.insert(held.end(), chunk.begin(), chunk.end());
                return give(std::min(held.size(), random() % (most_lag + 1)),
                            out, count);
              },
              [&](std::span<uint8_t> out, size_t& count) {
                return give(0, out, count);
              })
          .ok());
  return chunker.sum();
}

TEST(Chunker, SumsAStreamHoweverItsOutputIsCut) {
  const Bytes input = RandomBytes(300'007);
  const Fingerprint sum = SumOfCopy(input, 0);
  EXPECT_TRUE(SumOfCopy(input, 37) == sum);
  EXPECT_FALSE(SumOfCopy(input, 37, {40'000'001}) == sum);
}

TEST(Chunker, LetsNoOppositeErrorsCancel) {
  Bytes input(1 << 16);
  input[64] = 1;
  EXPECT_FALSE(SumOfCopy(input, 0, {0, 64}) == SumOfCopy(input, 0));
}

TEST(Measurement, SharesOutOnlyTheRequestsThatWereNeverSent) {
  Measurement measurement;
  measurement.unfinished.Add(kSecond, 2);
  measurement.unfinished_parts["slow"].Add(kSecond, 2);
  for (int age = 1; age <= 100; ++age)
    measurement.unfinished.Add(age * kMillisecond, 1);
  const Histogram slow = measurement.UnfinishedOf("slow", 0.1);
  const Histogram quick = measurement.UnfinishedOf("quick", 0.9);
  EXPECT_EQ(slow.count(), 12);
  EXPECT_EQ(quick.count(), 90);
  EXPECT_EQ(slow.max(), kSecond);
  EXPECT_LE(quick.max(), 100 * kMillisecond);
}

}  // namespace
}  // namespace p11bench
