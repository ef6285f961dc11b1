#include "tests/engine/simulation.h"

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "src/engine/rate_schedule.h"
#include "src/engine/user_schedule.h"
#include "src/engine/worker.h"
#include "src/schedule/attempts.h"
#include "src/schedule/sweep_progress.h"

namespace p11bench {
namespace {

struct SimulatedClock {
  Nanos Now() const { return *time; }
  void Sleep(Nanos duration) const { *time += duration; }

  Nanos* time = nullptr;
};

// A call moves the clock to its end.
class DeviceCalls final : public Operation {
 public:
  DeviceCalls(DeviceModel& device, Nanos& time)
      : device_(device), time_(time) {}

  Outcome Run() override {
    return device_.Call(time_) ? Outcome{} : Outcome{"call", 1};
  }

  absl::Status Explain(Outcome /*outcome*/) const override {
    return absl::UnavailableError("busy");
  }

 private:
  DeviceModel& device_;
  Nanos& time_;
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
Measurement SimulateSchedule(const Load& load, DeviceModel& device, int count,
                             bool lanes, Progress* progress, Extra... extra) {
  Nanos time = device.idle_from();
  const Phases phases(load, time);
  DeviceCalls calls(device, time);
  InFlightGauge gauge;  // Spares each worker the room for short times.
  RunControl control;
  std::optional<TickLog> log;
  if (progress != nullptr) log.emplace(load, phases.begin);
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
        calls, load.kind, control, &gauge, false, SimulatedClock{&time}));
    if (log) workers.back()->recorder().LogTo(*log);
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
  if (log) {
    for (const auto& worker : workers) worker->recorder().Flush();
    progress->now = progress->through = load.Length();
    progress->ticks = log->Take();
    for (const Tick& tick : progress->ticks) total.Merge(tick.counts);
  }
  for (const auto& worker : workers) worker->recorder().AddTo(total);
  for (Schedule& schedule : schedules) {
    schedule.Drain(total.unfinished);
    total.held += schedule.held();
  }
  control.AddUnfinishedTo(total);
  total.window = load.duration;
  total.workers = count;
  return total;
}

}  // namespace

Measurement Simulate(const Load& load, DeviceModel& device, int workers,
                     bool lanes, uint64_t seed, Progress* progress = nullptr) {
  return load.kind == LoadKind::kUsers
             ? SimulateSchedule<UserSchedule>(load, device, workers, lanes,
                                              progress)
             : SimulateSchedule<RateSchedule>(load, device, workers, lanes,
                                              progress, ~seed);
}

Measurement Simulate(const Load& load, const Device& device, int workers,
                     bool lanes, uint64_t seed, Progress* progress) {
  DeviceModel model(device, seed);
  return Simulate(load, model, workers, lanes, seed, progress);
}

Results SimulateSweep(const Sweep& sweep, const Device& device, uint64_t seed,
                      const Tamper& tamper) {
  DeviceModel model(device, seed);
  const auto measure = [&](const Trial& trial, const std::string& /*why*/) {
    constexpr int64_t kMostWorkers = 200;
    const Load& load = trial.id.load;
    CombinedObservation observation;
    observation.total.measurement = Simulate(
        load, model, static_cast<int>(std::min(load.concurrency, kMostWorkers)),
        false, ++seed);
    if (tamper) tamper(trial, observation);
    return observation;
  };
  Results results;
  SweepProgress progress(sweep);
  while (const std::optional<Trial> trial = progress.Next(results)) {
    absl::StatusOr<std::vector<Record>> records = MeasureTrial(*trial, measure);
    if (records.ok()) {
      results.Add(std::move(records->back()));
    } else {
      results.AddFailed(
          {trial->Name(), trial->id, records.status().ToString()});
    }
  }
  results.capacities = progress.capacities();
  return results;
}

Sweep SweepOf(const Load& load, const Slo& slo, bool search) {
  Sweep sweep;
  sweep.base.task.algorithm = "aes-gcm";
  sweep.base.load = load;
  sweep.levels = {load.level()};
  sweep.slos = {slo};
  sweep.search = search;
  return sweep;
}

}  // namespace p11bench
