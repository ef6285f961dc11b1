#include "tests/engine/simulation.h"

#include <algorithm>
#include <functional>
#include <memory>
#include <queue>
#include <random>
#include <utility>
#include <vector>

#include "src/engine/rate_schedule.h"
#include "src/engine/user_schedule.h"
#include "src/engine/worker.h"

namespace p11bench {
namespace {

template <typename T>
using EarliestFirst = std::priority_queue<T, std::vector<T>, std::greater<>>;

struct SimulatedClock {
  Nanos Now() const { return *time; }
  void Sleep(Nanos duration) const { *time += duration; }

  Nanos* time = nullptr;
};

// A call moves the clock to its end. Calls must come in order of their starts.
class DeviceCalls final : public Operation {
 public:
  DeviceCalls(const Device& device, Nanos& time, uint64_t seed)
      : device_(device), time_(time), random_(seed) {}

  Outcome Run() override {
    while (!inside_.empty() && inside_.top() <= time_) inside_.pop();
    if (std::ssize(inside_) >= device_.refuses_above) {
      time_ += device_.service;
      return {"call", 1};
    }
    if (std::ssize(engines_) == device_.engines) {
      time_ = std::max(time_, engines_.top());
      engines_.pop();
    }
    time_ += std::max<Nanos>(0, device_.frozen - time_ % device_.period);
    const double factor =
        device_.exponential ? std::exponential_distribution()(random_) : 1;
    time_ += static_cast<Nanos>(factor * static_cast<double>(device_.service));
    engines_.push(time_);
    inside_.push(time_);
    return {};
  }

  absl::Status Explain(Outcome /*outcome*/) const override {
    return absl::UnavailableError("busy");
  }

 private:
  Device device_;
  Nanos& time_;
  std::mt19937_64 random_;
  EarliestFirst<Nanos> engines_;  // When each is next free.
  EarliestFirst<Nanos> inside_;
};

// Gives a worker one request, so that one thread can interleave many workers.
struct OneRequest {
  static constexpr bool kOpenLoop = false;
  static bool IsOneEagerUser() { return false; }
  Nanos Take() { return std::exchange(due, kNever); }
  void Done(Nanos now) { done = now; }

  Nanos due = kNever;
  Nanos done = kNever;
};

template <typename Schedule, typename... Extra>
Measurement SimulateSchedule(const Load& load, const Device& device, int count,
                             bool lanes, uint64_t seed, Extra... extra) {
  const Phases phases(load, 0);
  Nanos time = 0;
  DeviceCalls calls(device, time, seed);
  RunControl control;
  std::vector<Schedule> schedules;
  std::vector<std::unique_ptr<Worker<SimulatedClock>>> workers;
  // A worker's next event is the start of the request that it holds, or else
  // the end of its last.
  std::vector<Nanos> held(count, kNever);
  EarliestFirst<std::pair<Nanos, int>> events;
  const auto claim = [&](int index) {
    held[index] = schedules[lanes ? index : 0].Take();
    if (held[index] < phases.stop)
      events.emplace(std::max(time, held[index]), index);
  };
  for (int index = 0; index < count; ++index) {
    if (lanes || index == 0)
      schedules.emplace_back(load, phases, Lane{index, lanes ? count : 1},
                             extra...);
    workers.push_back(std::make_unique<Worker<SimulatedClock>>(
        calls, load.kind, control, nullptr, false, SimulatedClock{&time}));
    claim(index);
  }

  while (!events.empty()) {
    const int index = events.top().second;
    time = events.top().first;
    events.pop();
    if (held[index] == kNever) {
      schedules[lanes ? index : 0].Done(time);
      claim(index);
      continue;
    }
    OneRequest request{std::exchange(held[index], kNever)};
    workers[index]->ServeLane(request, phases);
    if (request.done != kNever) events.emplace(request.done, index);
  }

  Measurement total;
  for (const auto& worker : workers) worker->recorder().AddTo(total);
  for (Schedule& schedule : schedules) schedule.Drain(total.unfinished);
  total.unfinished.Merge(control.unfinished());
  total.window = load.duration;
  return total;
}

}  // namespace

Measurement Simulate(const Load& load, const Device& device, int workers,
                     bool lanes, uint64_t seed) {
  return load.kind == LoadKind::kUsers
             ? SimulateSchedule<UserSchedule>(load, device, workers, lanes,
                                              seed)
             : SimulateSchedule<RateSchedule>(load, device, workers, lanes,
                                              seed, ~seed);
}

Evidence EvidenceFrom(const Measurement& measurement) {
  const Tally& whole = measurement.whole;
  return {.latency = whole.latency,
          .unfinished = measurement.unfinished,
          .window_errors = whole.window_errors,
          .items_per_second = measurement.ItemsPerSecond(),
          .service_us =
              whole.requests() > 0 ? whole.service.Mean() / kMicrosecond : 0};
}

}  // namespace p11bench
