// A machine whose speed wanders, on which model sources take turns at bursts.

#ifndef P11BENCH_TESTS_ENGINE_MACHINE_MODEL_H_
#define P11BENCH_TESTS_ENGINE_MACHINE_MODEL_H_

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <deque>
#include <functional>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "src/judge/ratios.h"
#include "src/schedule/records.h"
#include "src/schedule/turns.h"

namespace p11bench {

// Each is a deviation of the logarithm of a request's time.
struct Noise {
  double jitter = 0;  // New in each millisecond.
  double drift = 0;   // Shared by all sources, and forgotten over `memory`.
  Nanos memory = 200 * kMillisecond;
  double mood = 0;  // The same, but each source's own.
  double bias = 0;  // That a source's process keeps for good.
};

struct ModelSource {
  Nanos service = 100 * kMicrosecond;
  bool computes_on_client = true;
  // Multiplies the time of a burst of `size`, which starts `rested` after the
  // source's last one ended.
  std::function<double(int64_t size, Nanos rested)> quirk = nullptr;
};

inline Trial BurstTrial(int64_t size = 1, Patience patience = {}) {
  Trial trial;
  trial.patience = patience;
  trial.id.task.algorithm = "aes-gcm";
  trial.id.load = {.concurrency = size, .duration = 100 * kMillisecond};
  return trial;
}

class MachineModel {
 public:
  MachineModel(const std::vector<ModelSource>& sources, const Noise& noise,
               uint64_t seed)
      : noise_(noise), random_(seed), drift_(Normal(noise.drift)) {
    for (const ModelSource& source : sources)
      processes_.push_back({source, Normal(noise.bias), Normal(noise.mood)});
  }

  Player PlayerOf(size_t source, Trial trial) {
    trial.id.source = std::string(1, static_cast<char>('a' + source));
    processes_[source].total = {};
    return {trial, [this, source](const Load& load, bool counts) {
              order_.push_back(source);
              CombinedObservation turn = Run(source, load);
              if (counts)
                processes_[source].total.Append(turn.total.measurement);
              return turn;
            }};
  }

  std::vector<Player> Play(const Trial& trial) {
    std::vector<Player> players;
    players.reserve(processes_.size());
    for (size_t source = 0; source < processes_.size(); ++source)
      players.push_back(PlayerOf(source, trial));
    TakeTurns(players, random_);
    return players;
  }

  // A row for each source.
  std::vector<Record> InTurns(const Trial& trial) {
    std::vector<Record> rows;
    ++turn_set_;
    for (const Player& player : Play(trial)) {
      const Process& process = processes_[rows.size()];
      rows.push_back(player.log
                         .Records(player.trial,
                                  Observed(process, process.total), turn_set_)
                         .back());
    }
    return rows;
  }

  Record Unbroken(size_t source, const Trial& trial) {
    return RecordsOf(PlayerOf(source, trial).trial, trial.id.load,
                     Run(source, trial.id.load))
        .back();
  }

  // Whose each turn was.
  const std::vector<size_t>& order() const { return order_; }
  std::mt19937_64& random() { return random_; }

 private:
  struct Process {
    ModelSource source;
    double bias = 0;
    double mood = 0;
    Nanos idle_from = 0;
    Measurement total{};
  };

  double Normal(double deviation) {
    return deviation * std::normal_distribution()(random_);
  }

  void Pass(Nanos time) {
    now_ += time;
    const double kept = std::exp(-ToSeconds(time) / ToSeconds(noise_.memory));
    const double fresh = std::sqrt(1 - kept * kept);
    drift_ = kept * drift_ + fresh * Normal(noise_.drift);
    for (Process& process : processes_)
      process.mood = kept * process.mood + fresh * Normal(noise_.mood);
  }

  static CombinedObservation Observed(const Process& process,
                                      Measurement measurement) {
    CombinedObservation observation;
    observation.total.measurement = std::move(measurement);
    observation.total.computes_on_client = process.source.computes_on_client;
    return observation;
  }

  CombinedObservation Run(size_t source, const Load& load) {
    Process& process = processes_[source];
    const int64_t size = load.concurrency;
    Measurement measurement;
    measurement.workers = 1;
    do {
      const double quirk =
          process.source.quirk
              ? process.source.quirk(size, now_ - process.idle_from)
              : 1;
      const auto service = static_cast<Nanos>(
          static_cast<double>(process.source.service) * quirk *
          std::exp(drift_ + process.mood + process.bias +
                   Normal(noise_.jitter)));
      const int64_t bursts =
          load.iterations > 0
              ? 1
              : std::max<int64_t>(
                    1, kMillisecond / (size * process.source.service));
      measurement.whole.service.Add(service, size * bursts);
      measurement.whole.latency.Add(service * (size + 1) / 2, size * bursts);
      measurement.bursts += bursts;
      measurement.window += service * size * bursts;
      Pass(service * size * bursts);
    } while (load.iterations > 0 ? measurement.bursts < load.iterations
                                 : measurement.window < load.duration);
    process.idle_from = now_;
    return Observed(process, std::move(measurement));
  }

  const Noise noise_;
  std::mt19937_64 random_;
  double drift_;
  std::deque<Process> processes_;
  std::vector<size_t> order_;
  Nanos now_ = 0;
  int64_t turn_set_ = 0;
};

// The second row against the first.
inline Ratio RatioOfRows(const std::vector<Record>& rows) {
  return RatioOf({&rows.at(1)}, {&rows.at(0)});
}

}  // namespace p11bench

#endif  // P11BENCH_TESTS_ENGINE_MACHINE_MODEL_H_
