#include "src/base/pacer.h"

#include <algorithm>
#include <mutex>

namespace p11bench {
namespace {

std::mutex log_mutex;
std::mutex turn_mutex;  // Whoever holds it is next.

}  // namespace

void Pacer::AwaitCall() {
  if (in_request_ || !is_capped()) return;
  const Nanos start = MonotonicNow();
  const std::lock_guard turn(turn_mutex);
  AwaitLoad(1);
  Count(1);
  waited_ += MonotonicNow() - start;
}

void Pacer::AwaitLoad(int64_t calls) {
  if (!is_capped()) return;
  std::unique_lock lock(log_mutex);
  const Nanos until = std::max(log_->TurnAt(cap_), log_->RoomAt(cap_, calls));
  lock.unlock();
  while (MonotonicNow() < until) SleepFor(until - MonotonicNow());
}

Nanos Pacer::TimeToRoom(int64_t calls) {
  const std::lock_guard lock(log_mutex);
  return std::max<Nanos>(0, log_->RoomAt(cap_, calls) - MonotonicNow());
}

void Pacer::Count(int64_t calls, Nanos ago) {
  const std::lock_guard lock(log_mutex);
  const Nanos now = MonotonicNow();
  log_->Add(cap_, now - ago, calls);
  if (ago == 0) log_->Postpone(now);
}

void Pacer::EndBurst() {
  const std::lock_guard lock(log_mutex);
  log_->Postpone(MonotonicNow());
}

}  // namespace p11bench
