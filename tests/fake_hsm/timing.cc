#include "tests/fake_hsm/timing.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <condition_variable>
#include <ctime>
#include <mutex>
#include <random>
#include <vector>

#include "tests/fake_hsm/counts.h"
#include "tests/fake_hsm/settings.h"

namespace fake_hsm {
namespace {

using Clock = std::chrono::steady_clock;

// When `work` that begins at `start` is done. The device stands still for the
// last part of every freeze period, counted from its first call.
Time FinishTime(Time start, Duration work) {
  const Settings& settings = GetSettings();
  if (settings.freeze_length == Duration::zero()) return start + work;
  static const Time origin = start;
  const Duration period = settings.freeze_period;
  const Duration running = period - settings.freeze_length;
  const Duration elapsed = std::max(start - origin, Duration::zero());
  const Duration run_by_finish =
      elapsed / period * running + std::min(elapsed % period, running) + work;
  return origin + run_by_finish / running * period + run_by_finish % running;
}

struct Engines {
  std::mutex mutex;
  std::vector<Time> free_at = std::vector<Time>(GetSettings().engines);
};

struct WaitingRoom {
  std::mutex mutex;
  std::condition_variable released;
  CK_ULONG calls = 0;
  CK_ULONG waiting = 0;
  CK_ULONG round = 0;
  bool met = false;
};

}  // namespace

void AwaitRendezvous(Function function) {
  const std::optional<Rendezvous>& rendezvous = GetSettings().rendezvous;
  if (!rendezvous || rendezvous->function != function) return;
  static WaitingRoom& room = *new WaitingRoom;
  std::unique_lock lock(room.mutex);
  if (room.met || ++room.calls <= rendezvous->after) return;

  if (++room.waiting < rendezvous->size) {
    const CK_ULONG round = room.round;
    if (room.released.wait_for(lock, rendezvous->give_up,
                               [round] { return room.round != round; }))
      return;
    Add(Counter::kRendezvousMissed);
  } else {
    room.met = true;
    Add(Counter::kRendezvousMet);
  }
  room.waiting = 0;
  ++room.round;
  room.released.notify_all();
}

std::optional<Time> BookCall(Function function) {
  const Settings& settings = GetSettings();
  Duration delay = settings.delays[function.index];
  if (DoesWork(function))
    delay += std::chrono::microseconds(Read(Counter::kSlowedUs));
  if (delay == Duration::zero()) {
    if (!DoesWork(function) || settings.freeze_length == Duration::zero())
      return std::nullopt;
    return FinishTime(Clock::now(), delay);
  }
  if (settings.engines == kUnlimited) return FinishTime(Clock::now(), delay);

  static Engines& engines = *new Engines;
  const std::lock_guard lock(engines.mutex);
  Time& first_free =
      *std::min_element(engines.free_at.begin(), engines.free_at.end());
  static std::mt19937 random(static_cast<unsigned>(getpid()));
  if (const double spread = settings.lognormal; spread > 0)
    delay = std::chrono::duration_cast<Duration>(
        delay *
        std::lognormal_distribution(-spread * spread / 2, spread)(random));
  first_free = FinishTime(std::max(first_free, Clock::now()), delay);
  const bool is_late =
      std::bernoulli_distribution(settings.late_percent / 100)(random);
  return first_free + settings.round_trip +
         (is_late ? settings.late_by : Duration::zero());
}

void SleepUntil(Time time) {
  const Duration since_epoch = time.time_since_epoch();
  const std::chrono::seconds second(1);
  const timespec deadline = {.tv_sec = since_epoch / second,
                             .tv_nsec = (since_epoch % second).count()};
  // The thread is the client's, so it gets its own timer slack back.
  const int slack = prctl(PR_GET_TIMERSLACK);
  prctl(PR_SET_TIMERSLACK, 1UL);
  while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, nullptr) ==
         EINTR) {
  }
  prctl(PR_SET_TIMERSLACK, static_cast<unsigned long>(slack));
}

}  // namespace fake_hsm
