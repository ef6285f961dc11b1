#include "tests/fake_hsm/pool.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>

namespace fake_hsm {
namespace {

struct Waiter {
  std::condition_variable admitted;
  std::optional<Time> place_free_at;
};

struct Pool {
  std::mutex mutex;
  CK_ULONG free_places = GetSettings().pool;
  std::deque<Waiter*> waiters;
};

Pool& ThePool() {
  static Pool& pool = *new Pool;
  return pool;
}

}  // namespace

PoolPlace::PoolPlace() {
  if (GetSettings().pool == kUnlimited) return;
  Pool& pool = ThePool();
  std::unique_lock lock(pool.mutex);
  if (pool.free_places > 0) {
    --pool.free_places;
    time_ = Clock::now();
    return;
  }
  Waiter waiter;
  pool.waiters.push_back(&waiter);
  waiter.admitted.wait(lock, [&] { return waiter.place_free_at.has_value(); });
  time_ = std::max(time_, *waiter.place_free_at);
}

PoolPlace::~PoolPlace() {
  if (GetSettings().pool == kUnlimited) return;
  Pool& pool = ThePool();
  const std::lock_guard lock(pool.mutex);
  if (pool.waiters.empty()) {
    ++pool.free_places;
    return;
  }
  // Handed over directly, so that no newcomer can slip in.
  Waiter& next = *pool.waiters.front();
  pool.waiters.pop_front();
  next.place_free_at = time_;
  next.admitted.notify_one();
}

}  // namespace fake_hsm
