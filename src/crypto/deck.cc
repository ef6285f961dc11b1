#include "src/crypto/deck.h"

#include <cmath>
#include <numbers>
#include <numeric>
#include <random>

namespace p11bench {
namespace {

std::vector<double> KeyWeights(const Task& task) {
  std::vector<double> weights(task.keys, 1);
  for (size_t key = 0;
       key < weights.size() && task.key_choice == KeyChoice::kZipf; ++key)
    weights[key] = 1 / static_cast<double>(key + 1);
  return weights;
}

}  // namespace

Deck::Deck(const std::vector<double>& weights, uint64_t seed) {
  // Too long for a branch predictor to learn.
  constexpr size_t kFewestCards = 1 << 16;
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  const double round =
      std::clamp(20 * total / std::ranges::min(weights), 100.0, 2e6);
  std::mt19937_64 random(seed);
  for (int done = 0; cards_.size() < kFewestCards; ++done) {
    const ptrdiff_t start = std::ssize(cards_);
    for (uint32_t choice = 0; choice < weights.size(); ++choice) {
      const double each = round * weights[choice] / total;
      cards_.insert(cards_.end(),
                    std::llround(each * (done + 1)) - std::llround(each * done),
                    choice);
    }
    std::shuffle(cards_.begin() + start, cards_.end(), random);
  }
}

Deck::Hand Deck::HandFor(int worker, bool share) {
  Hand hand;
  hand.cards_ = cards_;
  if (share) hand.shared_ = &drawn_;
  // The golden ratio keeps any number of workers far apart.
  const double place = std::fmod(worker * (std::numbers::phi - 1), 1.0);
  hand.next_ = static_cast<size_t>(place * static_cast<double>(cards_.size()));
  return hand;
}

KeyDeck::KeyDeck(const Task& task, uint64_t seed)
    : Deck(KeyWeights(task), seed), used_(task.keys) {}

}  // namespace p11bench
