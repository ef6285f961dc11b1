#ifndef P11BENCH_SRC_CRYPTO_DECK_H_
#define P11BENCH_SRC_CRYPTO_DECK_H_

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <span>
#include <vector>

#include "src/base/operation.h"
#include "src/model/task.h"

namespace p11bench {

// A shuffled sequence of choices, for the part of a mix or the key that each
// request takes. Independent draws would leave a window's shares to luck, and
// an even pattern would never put two slow requests together. So it is shuffled
// in rounds that keep the weights, and hold the rarest choice about 20 times.
class Deck {
 public:
  // One worker's place in it.
  class Hand {
   public:
    uint32_t Draw() {
      if (shared_ != nullptr)
        return cards_[shared_->fetch_add(1, std::memory_order_relaxed) %
                      cards_.size()];
      if (next_ == cards_.size()) [[unlikely]]
        next_ = 0;
      return cards_[next_++];
    }

   private:
    friend class Deck;
    std::span<const uint32_t> cards_;
    size_t next_ = 0;
    std::atomic<uint64_t>* shared_ = nullptr;
  };

  Deck(const std::vector<double>& weights, uint64_t seed);

  // Workers that block make few requests each, and so must `share` one place.
  Hand HandFor(int worker, bool share);

 private:
  std::vector<uint32_t> cards_;

  alignas(kCacheLine) std::atomic<uint64_t> drawn_ = 0;
};

// The keys of one case: which comes next, and which its window has used.
class KeyDeck : public Deck {
 public:
  KeyDeck(const Task& task, uint64_t seed);

  // Any thread. It seldom writes, so the cache lines stay shared.
  void NoteUsed(size_t key) {
    if (!used_[key].load(std::memory_order_relaxed))
      used_[key].store(true, std::memory_order_relaxed);
  }
  int64_t CountUsed() const {
    return std::count(used_.begin(), used_.end(), true);
  }

 private:
  std::vector<std::atomic<bool>> used_;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_CRYPTO_DECK_H_
