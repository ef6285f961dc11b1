#include "tests/engine/simulation.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "src/engine/rate_schedule.h"
#include "src/engine/user_schedule.h"
#include "src/engine/worker.h"
#include "src/judge/judge.h"
#include "src/output/text/answers.h"
#include "src/schedule/attempts.h"
#include "src/schedule/cross_checks.h"
#include "src/schedule/saturation.h"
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

Measurement SimulateBursts(const Load& load, DeviceModel& device) {
  Measurement total;
  while (total.window < load.duration) {
    const Nanos start = device.idle_from();
    for (int64_t request = 0; request < load.concurrency; ++request) {
      Nanos end = start;
      if (!device.Call(end)) continue;
      total.whole.latency.Add(end - start, 1);
      total.whole.service.Add(end - start, 1);
    }
    total.window += device.idle_from() - start;
    ++total.bursts;
  }
  total.workers = static_cast<int>(load.concurrency);
  return total;
}

}  // namespace

Measurement Simulate(const Load& load, DeviceModel& device, int workers,
                     bool lanes, uint64_t seed, Progress* progress = nullptr) {
  if (load.kind == LoadKind::kBurst) return SimulateBursts(load, device);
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

namespace {

// Measures trials on one device.
struct Bench {
  void Run(const Trial& trial, Results& results) {
    const auto measure = [&](const Trial& attempt, const std::string& /*why*/) {
      const Load& load = attempt.id.load;
      const auto workers =
          static_cast<int>(std::min(load.concurrency, most_workers));
      model.OpenSessions(load.kind == LoadKind::kUsers ? workers : 1);
      CombinedObservation observation;
      observation.total.measurement =
          Simulate(load, model, workers, false, ++seed);
      if (tamper) tamper(attempt, observation);
      return observation;
    };
    absl::StatusOr<std::vector<Record>> records = MeasureTrial(trial, measure);
    if (records.ok()) {
      results.Add(std::move(records->back()));
    } else {
      results.AddFailed({trial.Name(), trial.id, records.status().ToString()});
    }
  }

  void RunSweep(const Sweep& sweep, Results& results) {
    SweepProgress progress(sweep);
    while (const std::optional<Trial> trial = progress.Next(results))
      Run(*trial, results);
    std::ranges::copy(progress.capacities(),
                      std::back_inserter(results.capacities));
  }

  DeviceModel model;
  uint64_t seed;
  int64_t most_workers;
  Tamper tamper = nullptr;
};

}  // namespace

Results SimulateSweep(const Sweep& sweep, const Device& device, uint64_t seed,
                      const Tamper& tamper) {
  Results results;
  Bench{{device, seed}, seed, 200, tamper}.RunSweep(sweep, results);
  return results;
}

Results SimulateRun(Sweep sweep, const std::vector<Device>& devices,
                    uint64_t seed) {
  Results results;
  results.context.complete = true;
  for (const Device& device : devices) {
    sweep.base.source =
        std::string(1, static_cast<char>('a' + results.context.sources.size()));
    results.context.sources.emplace_back().name = sweep.base.source;
    seed = seed * 1000 + 1;
    Bench bench{{device, seed}, seed, 1000};
    bench.RunSweep(sweep, results);
    while (const std::optional<Trial> trial =
               sweep.search ? std::nullopt : NextToSaturate(sweep, results))
      bench.Run(*trial, results);
    bench.model.AddProcess();
    while (const std::optional<Trial> trial = TwoProcessTrial({sweep}, results))
      bench.Run(*trial, results);
  }
  JudgeResults(results);
  WriteAnswers(results);
  return results;
}

Sweep SweepOf(const Load& load, const Slo& slo, bool search) {
  Sweep sweep;
  sweep.base.task.algorithm = "aes-gcm";
  sweep.base.task.operation = "encrypt";
  sweep.base.load = load;
  sweep.levels = {load.level()};
  sweep.slos = {slo};
  sweep.search = search;
  return sweep;
}

}  // namespace p11bench
