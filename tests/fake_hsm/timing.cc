#include "tests/fake_hsm/timing.h"

#include <sys/prctl.h>

#include <algorithm>
#include <cerrno>
#include <condition_variable>
#include <ctime>
#include <mutex>
#include <random>
#include <span>

#include "tests/fake_hsm/counts.h"
#include "tests/fake_hsm/device.h"

namespace fake_hsm {
namespace {

// When `work` that begins at `start` is done. The device stands still for the
// last part of every freeze period, counted from its first call.
Time FinishTime(Device& device, Time start, Duration work) {
  const Settings& settings = GetSettings();
  if (settings.freeze_length == Duration::zero()) return start + work;
  if (device.first_call == Time()) device.first_call = start;
  const Time origin = device.first_call;
  const Duration period = settings.freeze_period;
  const Duration running = period - settings.freeze_length;
  const Duration elapsed = std::max(start - origin, Duration::zero());
  const Duration run_by_finish =
      elapsed / period * running + std::min(elapsed % period, running) + work;
  return origin + run_by_finish / running * period + run_by_finish % running;
}

// A token bucket, kept as the time at which it will be full again.
Time PassQuota(Device& device, Time arrival) {
  const Settings& settings = GetSettings();
  if (settings.quota_interval == Duration::zero()) return arrival;
  device.credit_full_at =
      std::max(device.credit_full_at, arrival) + settings.quota_interval;
  const Duration credit =
      std::max(settings.quota_credit, settings.quota_interval);
  return std::max(arrival, device.credit_full_at - credit);
}

Time PassSerialStage(Device& device, Time arrival) {
  const Duration stage = GetSettings().serial_stage;
  if (stage == Duration::zero()) return arrival;
  device.stage_free_at = std::max(device.stage_free_at, arrival) + stage;
  return device.stage_free_at;
}

Time PassEngine(Device& device, Time arrival, Duration work) {
  const CK_ULONG engines = GetSettings().engines;
  if (engines == kUnlimited || work == Duration::zero())
    return FinishTime(device, arrival, work);
  Time& first_free = *std::ranges::min_element(
      std::span(device.engine_free_at).first(engines));
  first_free = FinishTime(device, std::max(first_free, arrival), work);
  return first_free;
}

// Calls leave the count by the clock, so a killed process's do too.
size_t CountInFlight(Device& device, Time now) {
  const auto calls = std::span(device.answer_at).first(device.in_flight);
  const auto end = std::remove_if(calls.begin(), calls.end(),
                                  [now](Time answer) { return answer <= now; });
  device.in_flight = end - calls.begin();
  return device.in_flight;
}

void AddInFlight(Device& device, Time answer) {
  if (GetSettings().collapse_beyond != kUnlimited &&
      device.in_flight < device.answer_at.size())
    device.answer_at[device.in_flight++] = answer;
}

Duration ServiceTime(Device& device, Time arrival, Duration delay) {
  const Settings& settings = GetSettings();
  double factor = 1;
  if (settings.collapse_beyond != kUnlimited) {
    const size_t calls = CountInFlight(device, arrival) + 1;
    const size_t beyond = calls - std::min(calls, settings.collapse_beyond);
    factor += static_cast<double>(beyond) * settings.collapse_percent / 100;
  }
  if (const double spread = settings.lognormal; spread > 0)
    factor *= std::lognormal_distribution(-spread * spread / 2,
                                          spread)(device.random);
  return std::chrono::round<Duration>(delay * factor);
}

Duration WayBack(Device& device) {
  const Settings& settings = GetSettings();
  const bool is_late =
      std::bernoulli_distribution(settings.late_percent / 100)(device.random);
  return settings.round_trip + (is_late ? settings.late_by : Duration::zero());
}

// Only the thread that holds `watcher` polls, since thousands may be waiting.
bool AwaitZero(Counter counter, std::mutex& watcher) {
  if (Read(counter) == 0) return false;
  const std::lock_guard lock(watcher);
  while (Read(counter) != 0)
    SleepUntil(Clock::now() + std::chrono::milliseconds(5));
  return true;
}

struct WaitingRoom {
  std::mutex mutex;
  std::condition_variable released;
  CK_ULONG calls = 0;
  CK_ULONG waiting = 0;
  CK_ULONG round = 0;
  bool met = false;
};

}  // namespace

bool AwaitRendezvous(Function function) {
  const std::optional<Rendezvous>& rendezvous = GetSettings().rendezvous;
  if (!rendezvous || rendezvous->function != function) return false;
  static WaitingRoom& room = *new WaitingRoom;
  std::unique_lock lock(room.mutex);
  if (room.met || ++room.calls <= rendezvous->after) return false;

  if (++room.waiting < rendezvous->size) {
    const CK_ULONG round = room.round;
    if (room.released.wait_for(lock, rendezvous->give_up,
                               [round] { return room.round != round; }))
      return true;
    Add(Counter::kRendezvousMissed);
  } else {
    room.met = true;
    Add(Counter::kRendezvousMet);
  }
  room.waiting = 0;
  ++room.round;
  room.released.notify_all();
  return true;
}

bool AwaitThaw() {
  static auto& watcher = *new std::mutex;
  return AwaitZero(Counter::kFrozen, watcher);
}

Member ChooseMember() {
  const int64_t death = Read(Counter::kDeadMember);
  if (death == 0 || ++LockedDevice()->calls_while_half_dead % 2 == 1)
    return Member::kAlive;
  return death == 1 ? Member::kSilent : Member::kFailing;
}

void AwaitDeadMember() {
  static auto& watcher = *new std::mutex;
  AwaitZero(Counter::kDeadMember, watcher);
}

std::optional<Time> BookCall(Function function, Duration delay, Time arrival) {
  constexpr Duration kNone = Duration::zero();
  const Settings& settings = GetSettings();
  const bool does_work = DoesWork(function);
  if (does_work) delay += std::chrono::microseconds(Read(Counter::kSlowedUs));
  const bool queues =
      delay != kNone || (does_work && (settings.quota_interval != kNone ||
                                       settings.serial_stage != kNone));
  const bool travels =
      queues || (IsInit(function) ? settings.init_round_trip : settings.remote);
  const bool freezes = does_work && settings.freeze_length != kNone;
  if (!travels && !freezes) return std::nullopt;

  const LockedDevice device;
  Time time = arrival;
  if (does_work) time = PassSerialStage(*device, PassQuota(*device, time));
  if (queues || freezes)
    time = PassEngine(*device, time, ServiceTime(*device, arrival, delay));
  if (travels) time += WayBack(*device);
  if (queues) AddInFlight(*device, time);
  return time;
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
