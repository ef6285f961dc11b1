#ifndef P11BENCH_TESTS_ENGINE_DEVICE_MODEL_H_
#define P11BENCH_TESTS_ENGINE_DEVICE_MODEL_H_

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <queue>
#include <random>
#include <vector>

#include "src/base/clock.h"

namespace p11bench {

template <typename T>
using EarliestFirst = std::priority_queue<T, std::vector<T>, std::greater<>>;

// Engines that serve calls first come, first served.
struct Device {
  // The most that it serves in the long run.
  double Capacity() const {
    const double running = 1 - ToSeconds(frozen) / ToSeconds(period);
    return std::min(engines / ToSeconds(service) / (1 + slowdown) * running,
                    credit_rate);
  }

  int engines = 1;
  Nanos service = kMillisecond;
  bool exponential = false;  // Service times vary about their mean.
  // No call starts in the first `frozen` of every `period`.
  Nanos frozen = 0;
  Nanos period = kSecond;
  Nanos runs_first = 0;           // Before the first period.
  int refuses_above = INT32_MAX;  // With more calls inside, it fails them.
  // This share of its answers come late, without holding up an engine.
  double late_share = 0;
  Nanos late_by = 0;
  // Calls take longer by this share after `slowing`, and steadily so before.
  double slowdown = 0;
  Nanos slowing = 1;
  // A call needs one credit. They accrue at this rate, up to `most_credit`.
  double credit_rate = 1e18;
  double most_credit = 1;
  Nanos round_trip = 0;
  Nanos serial_stage = 0;  // That calls pass one at a time, before an engine.
  int pool = INT32_MAX;  // The calls that each process's library lets through.
  // Each call inside beyond so many makes the next take longer by this share.
  int collapses_above = INT32_MAX;
  double collapse = 0;
};

// A device in use, which keeps its state from one load to the next.
class DeviceModel {
 public:
  DeviceModel(const Device& device, uint64_t seed)
      : device_(device), random_(seed) {}

  // Moves `time` from a call's start to its end. False if it is refused. Calls
  // must come in order of their starts.
  bool Call(Nanos& time) {
    while (!inside_.empty() && inside_.top() <= time) inside_.pop();
    if (std::ssize(inside_) >= device_.refuses_above) {
      time += device_.service;
      return false;
    }
    const double crowding =
        device_.collapse *
        static_cast<double>(std::max<int64_t>(
            0, std::ssize(inside_) + 1 - device_.collapses_above));
    if (std::ssize(pool_) >= int64_t{device_.pool} * processes_) {
      time = std::max(time, pool_.top());
      pool_.pop();
    }
    if (device_.serial_stage > 0)
      time = stage_free_at_ =
          std::max(time, stage_free_at_) + device_.serial_stage;
    const double spent =
        std::max(credit_spent_until_,
                 ToSeconds(time) - device_.most_credit / device_.credit_rate);
    credit_spent_until_ = spent + 1 / device_.credit_rate;
    if (device_.most_credit > 1)
      time = std::max<Nanos>(time, std::llround(credit_spent_until_ * kSecond));
    if (std::ssize(engines_) == device_.engines) {
      time = std::max(time, engines_.top());
      engines_.pop();
    }
    if (time >= device_.runs_first)
      time += std::max<Nanos>(
          0, device_.frozen - (time - device_.runs_first) % device_.period);
    const double factor =
        (1 + crowding) *
        (device_.exponential ? std::exponential_distribution()(random_) : 1) *
        (1 + device_.slowdown *
                 std::min(1.0, ToSeconds(time) / ToSeconds(device_.slowing)));
    time += static_cast<Nanos>(factor * static_cast<double>(device_.service));
    engines_.push(time);
    if (device_.late_share > 0 &&
        std::bernoulli_distribution(device_.late_share)(random_))
      time += device_.late_by;
    time += device_.round_trip;
    if (device_.pool < INT32_MAX) pool_.push(time);
    inside_.push(time);
    idle_from_ = std::max(idle_from_, time);
    return true;
  }

  Nanos idle_from() const { return idle_from_; }
  // Between two loads, a session is opened and closed for each worker.
  void OpenSessions(int count) { idle_from_ += 2 * count * device_.round_trip; }
  void AddProcess() { ++processes_; }

 private:
  Device device_;
  std::mt19937_64 random_;
  EarliestFirst<Nanos> engines_;  // When each is next free.
  EarliestFirst<Nanos> inside_, pool_;
  Nanos stage_free_at_ = 0;
  int processes_ = 1;
  double credit_spent_until_ = -1e9;
  Nanos idle_from_ = 0;
};

}  // namespace p11bench

#endif  // P11BENCH_TESTS_ENGINE_DEVICE_MODEL_H_
