#include "src/load/queue_bursts.h"

#include <algorithm>
#include <array>

namespace p11bench {

QueueBursts::QueueBursts(BurstSchedule& schedule, const Timeline& timeline,
                         RunControl& control, int workers)
    : schedule_(schedule),
      begin_(timeline.begin),
      control_(control),
      wakes_(workers) {
  sleepers_.reserve(workers);
}

void QueueBursts::Release(RealWorker& worker) {
  if (schedule_.Opens(worker.ReadClock())) control_.OpenWindow();
  due_ = worker.ReadClock();
  unclaimed_ = schedule_.size();
}

void QueueBursts::FinishRequest(RealWorker& worker, Nanos end) {
  last_end_ = std::max(last_end_, end);
  if (worker.stopped() || (!schedule_.measuring() && schedule_.CutsOff(end)))
    unclaimed_ = 0;
  if (--inside_ > 0 || unclaimed_ > 0) return;
  if (schedule_.Done(due_, last_end_) && !worker.stopped())
    return Release(worker);
  control_.CloseWindow();
  over_ = true;
  for (const int sleeper : sleepers_) wakes_[sleeper].Post();
}

void QueueBursts::Serve(RealWorker& worker, int index) {
  const bool worker_for_each = std::ssize(wakes_) >= schedule_.size();
  if (index == 0) worker.WaitUntil(begin_);
  std::unique_lock lock(mutex_);
  if (index == 0) Release(worker);
  while (!over_) {
    if (unclaimed_ == 0) {
      sleepers_.push_back(index);
      lock.unlock();
      wakes_[index].Wait();
      lock.lock();
      --waking_;
      continue;
    }
    --unclaimed_;
    ++inside_;
    std::array<int, kFanOut> helpers{};
    int helper_count = 0;
    for (; helper_count < kFanOut && waking_ < unclaimed_ && !sleepers_.empty();
         ++waking_) {
      helpers[helper_count++] = sleepers_.back();
      sleepers_.pop_back();
    }
    const Nanos due = due_;
    worker.recorder().set_measuring(schedule_.measuring());
    lock.unlock();

    for (int helper = 0; helper < helper_count; ++helper)
      wakes_[helpers[helper]].Post();
    worker.ReadClock();
    if (worker_for_each) worker.recorder().RecordWakeLag(worker.now() - due);
    const Nanos end = worker.Serve(due);

    lock.lock();
    FinishRequest(worker, end);
  }
}

}  // namespace p11bench
