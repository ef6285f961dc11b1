#include "src/engine/queue_bursts.h"

#include <algorithm>

namespace p11bench {

QueueBursts::QueueBursts(BurstSchedule& schedule, const Phases& phases,
                         RunControl& control, int workers)
    : schedule_(schedule),
      begin_(phases.begin),
      control_(control),
      worker_for_each_(workers >= schedule.size()),
      sleepers_(workers) {}

void QueueBursts::Release(RealWorker& worker) {
  worker.BeginBurst(schedule_.size());
  if (schedule_.Opens(worker.ReadClock())) control_.OpenWindow();
  due_ = worker.ReadClock();
  unclaimed_ = schedule_.size();
  if (worker.stopped()) End();
}

void QueueBursts::FinishRequest(RealWorker& worker, Nanos end) {
  last_end_ = std::max(last_end_, end);
  if (worker.stopped() || (!schedule_.measuring() && schedule_.CutsOff(end)))
    unclaimed_ = 0;
  if (--inside_ > 0 || unclaimed_ > 0) return;
  worker.EndBurst();
  if (schedule_.Done(due_, last_end_)) {
    if (schedule_.gap() > 0) worker.WaitUntil(due_ + schedule_.gap());
    return Release(worker);
  }
  End();
}

void QueueBursts::End() {
  control_.CloseWindow();
  over_ = true;
  sleepers_.WakeAll();
}

void QueueBursts::Serve(RealWorker& worker, int index) {
  if (index == 0) worker.WaitUntil(begin_);
  std::unique_lock lock(mutex_);
  if (index == 0) Release(worker);
  while (!over_) {
    if (unclaimed_ == 0) {
      sleepers_.Sleep(index, lock);
      continue;
    }
    --unclaimed_;
    ++inside_;
    const Nanos due = due_;
    worker.recorder().set_measuring(schedule_.measuring());
    sleepers_.UnlockAndWake(unclaimed_, lock);

    worker.ReadClock();
    if (worker_for_each_) worker.recorder().RecordWakeLag(worker.now() - due);
    const Nanos end = worker.Serve(due);

    lock.lock();
    FinishRequest(worker, end);
  }
}

}  // namespace p11bench
