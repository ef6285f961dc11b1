#include "src/schedule/pace.h"

#include <cmath>
#include <vector>

#include "absl/strings/match.h"
#include "src/model/parts.h"
#include "src/schedule/knee.h"

namespace p11bench {
namespace {

// The figures here are rough ones of OpenSSL and SoftHSM on one core of a
// server.
double RsaScale(const Task& task, double power) {
  return std::pow(task.key_bits / 2048.0, power);
}
bool IsRsa(const Task& task) {
  return absl::StartsWith(task.algorithm, "rsa-");
}
double RsaKeySeconds(const Task& task) { return 0.25 * RsaScale(task, 3.3); }

double TypicalSeconds(const Task& task) {
  if (task.is_mix()) {
    double seconds = 0;
    for (const Part& part : PartsOf(task))
      seconds += part.share * TypicalSeconds(part.task);
    return seconds;
  }
  if (task.LogsIn()) return 0.01;
  if (task.algorithm == "rsa-keygen") return RsaKeySeconds(task);
  if (IsRsa(task))
    return task.NeedsOnlyPublicKey() ? 25e-6 * RsaScale(task, 2)
                                     : 0.8e-3 * RsaScale(task, 2.7);
  if (!task.parameter_set.empty()) return task.key_bits > 256 ? 1e-3 : 1e-4;
  return 3e-7 + static_cast<double>(task.BytesPerRequest()) /
                    (task.algorithm == "3des-cbc" ? 25e6 : 1e9);
}

// The requests that one load finishes, and how long they wait.
struct Served {
  double requests = 0;
  double wait = 0;         // Of each.
  double random_wait = 0;  // The mean of one that varies, on top of that.
};

void Count(const Served& served, double share, double alone, Tally& tally) {
  const auto add = [&](double seconds, int64_t requests) {
    if (requests == 0) return;
    tally.latency.Add(FromSeconds(seconds), requests);
    tally.service.Add(FromSeconds(seconds), requests);
  };
  // An exponential tail, in which each quarter of the rest waits longer.
  auto left = static_cast<int64_t>(std::ceil(share * served.requests - 0.5));
  double seconds = alone + served.wait + served.random_wait / 7;
  for (; served.random_wait > 0 && left > 3; left -= left / 4) {
    add(seconds, left / 4);
    seconds += served.random_wait * std::log(4.0 / 3);
  }
  add(seconds, left);
}

double ScatterOf(const Pace& pace, const Task& task) {
  double scatter = 0;
  for (const Part& part : PartsOf(task)) {
    if (pace.part_seconds.contains(part.key))
      scatter +=
          part.share *
          std::pow(pace.part_seconds.at(part.key) / pace.request_seconds - 1,
                   2);
  }
  return scatter;
}

Served ServeBursts(const Pace& pace, const Load& load, Imagined& imagined) {
  const double burst = pace.BurstSeconds(load.level());
  const double period =
      std::max(burst, load.max_rate > 0 ? load.level() / load.max_rate : 0);
  const auto filling = [&](Nanos time) {
    return std::ceil(ToSeconds(time) / period);
  };
  const double bursts = load.iterations > 0
                            ? static_cast<double>(load.iterations)
                            : std::max(1.0, filling(load.duration));
  Measurement& measurement = imagined.observation.total.measurement;
  measurement.bursts = std::llround(bursts);
  measurement.window = std::max<Nanos>(1, FromSeconds(bursts * burst));
  imagined.observation.span = FromSeconds(bursts * period);
  // A device has taken all of a burst by the time that a warm-up is cut off.
  imagined.seconds =
      bursts * period + (pace.computes_on_client && load.max_rate == 0
                             ? ToSeconds(load.warmup)
                             : filling(load.warmup) * period);
  return {bursts * load.level(), (burst - pace.request_seconds) / 2};
}

Served ServeSustained(const Pace& pace, const Task& task, const Load& load,
                      Imagined& imagined) {
  const bool users = load.kind == LoadKind::kUsers;
  const double cycle = pace.request_seconds + ToSeconds(load.think);
  const double offered = users ? load.level() / cycle : load.rate;
  const double most = std::min(offered, pace.per_second);
  const double rate = load.max_rate > 0 ? std::min(most, load.max_rate) : most;
  const double window = ToSeconds(load.duration);
  Measurement& measurement = imagined.observation.total.measurement;
  measurement.window = load.duration;
  Served served{rate * window};
  if (users) {
    served.wait = load.level() / most - cycle;
    measurement.held = FromSeconds(window * load.level() * (1 - rate / most));
  } else if (offered > rate) {
    served.wait = window * (1 - rate / offered);
  } else if (offered < pace.per_second) {
    served.random_wait =
        0.95 * std::sqrt(rate / pace.per_second) *
        WaitInQueue(load, pace.per_second, ScatterOf(pace, task));
  }
  if (pace.computes_on_client)
    imagined.observation.cpu_utilization = rate / pace.per_second;
  imagined.seconds =
      ToSeconds(load.Length()) + std::min(pace.request_seconds + served.wait,
                                          pace.BurstSeconds(pace.most_workers));
  return served;
}

}  // namespace

Pace TypicalPace(const Task& task, bool in_process, int cores) {
  const double seconds =
      in_process ? TypicalSeconds(task) : 1.4 * TypicalSeconds(task) + 40e-6;
  Pace pace{seconds + ToSeconds(task.added_rtt), cores / seconds,
            /*computes_on_client=*/task.added_rtt == 0};
  if (in_process) pace.most_workers = cores;
  for (const Task& each : Ingredients(task))
    pace.first_seconds += IsRsa(each) ? RsaKeySeconds(each) : 0;
  return pace;
}

double TypicalKeySeconds(const Task& task, bool in_process) {
  return IsRsa(task) ? RsaKeySeconds(task)
         : task.on_token()
             ? 0.01
             : 2 * TypicalSeconds(task) + (in_process ? 1e-5 : 1e-4);
}

Imagined Imagine(const Pace& pace, const Task& task, const Load& load) {
  Imagined imagined;
  const Served served = load.kind == LoadKind::kBurst
                            ? ServeBursts(pace, load, imagined)
                            : ServeSustained(pace, task, load, imagined);
  Observation& total = imagined.observation.total;
  Measurement& measurement = total.measurement;
  for (const Part& part : task.is_mix() ? PartsOf(task) : std::vector<Part>()) {
    Tally& tally = measurement.parts[part.key];
    Count(served, part.share,
          pace.part_seconds.contains(part.key) ? pace.part_seconds.at(part.key)
                                               : pace.request_seconds,
          tally);
    measurement.whole.Merge(tally);
  }
  if (!task.is_mix()) Count(served, 1, pace.request_seconds, measurement.whole);
  const int64_t requests = measurement.whole.requests();
  for (int slice = 0; slice < kSlices; ++slice)
    measurement.served[slice] =
        requests * (slice + 1) / kSlices - requests * slice / kSlices;
  measurement.workers = static_cast<int>(
      std::min(pace.most_workers, static_cast<double>(load.concurrency)));
  total.computes_on_client = pace.computes_on_client;
  return imagined;
}

}  // namespace p11bench
