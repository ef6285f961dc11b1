#include "src/schedule/forecast.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "src/judge/ratios.h"
#include "src/judge/thresholds.h"
#include "src/model/catalogue.h"
#include "src/model/parts.h"
#include "src/schedule/saturation.h"
#include "src/schedule/sweep_progress.h"
#include "src/schedule/turns.h"

namespace p11bench {
namespace {

// The share of its length that a time budget must leave to a saturation.
constexpr double kShortestSaturation = 0.25;

// The figures here are rough ones of OpenSSL and SoftHSM on one core of a
// server. They size a run, and are in no result.
double RsaScale(const Task& task, double power) {
  return std::pow(task.key_bits / 2048.0, power);
}
bool IsRsa(const Task& task) {
  return absl::StartsWith(task.algorithm, "rsa-");
}
double RsaPrivateSeconds(const Task& task) {
  return 0.8e-3 * RsaScale(task, 2.7);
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
                                     : RsaPrivateSeconds(task);
  if (!task.parameter_set.empty()) return task.key_bits > 256 ? 1e-3 : 1e-4;
  return 3e-7 + static_cast<double>(task.BytesPerRequest()) /
                    (task.algorithm == "3des-cbc" ? 25e6 : 1e9);
}

Trial TrialOf(const Sweep& sweep, double level, SearchRole role) {
  return {.id = sweep.At(level),
          .source_index = sweep.source_index,
          .repetitions = sweep.repetitions,
          .search = role,
          .patience = sweep.patience};
}

}  // namespace

double Pace::BurstSeconds(double size) const {
  return std::max(request_seconds, size / per_second);
}

Trial Shortened(Trial trial, double scale) {
  if (scale >= 1) return trial;
  const auto scaled = [](Nanos time, double factor) {
    return static_cast<Nanos>(static_cast<double>(time) * factor /
                              kMillisecond) *
           kMillisecond;
  };
  Load& load = trial.id.load;
  Patience& patience = trial.patience;
  patience.max_duration = scaled(patience.max_duration, scale);
  patience.may_run_on = false;
  if (patience.keeps_duration) return trial;
  const Nanos shortest = load.kind == LoadKind::kBurst ? 20 * kMillisecond
                         : trial.search == SearchRole::kConfirm ? 3 * kSecond
                                                                : kSecond;
  // Each user must still get a few requests into the window.
  const double factor = std::max(
      scale, load.saturates ? kShortestSaturation
                            : ToSeconds(std::max(shortest, 4 * load.think)) /
                                  ToSeconds(load.duration));
  if (factor >= 1) return trial;
  load.duration =
      std::max(kMillisecond, scaled(load.duration + kMillisecond / 2, factor));
  load.ramp = scaled(load.ramp, factor);
  load.warmup =
      std::max(scaled(load.warmup, factor), std::min(load.warmup, load.think));
  return trial;
}

std::string Forecast::KeyOf(size_t source, const Task& task) {
  return absl::StrCat(source, "/", TaskName(task));
}

// An algorithm's operations share their keys.
std::string Forecast::KeysOf(size_t source, const Task& task) {
  return absl::StrCat(source, "/", task.algorithm, "/", task.key_bits,
                      task.parameter_set, task.on_token(),
                      task.NeedsOnlyPublicKey(), "/", task.keys);
}

void Forecast::NoteKeysMade(size_t source, const Task& task) {
  for (const Task& each : Ingredients(task))
    keys_made_.insert(KeysOf(source, each));
}

double Forecast::PacedSeconds(size_t source, const Load& load,
                              double calls) const {
  return load.max_rate > 0 && !in_process_[source] ? calls / load.max_rate : 0;
}

double Forecast::KeySeconds(const Sweep& sweep,
                            std::set<std::string>& counted) const {
  double seconds = 0;
  for (const Task& task : Ingredients(sweep.base.task)) {
    const std::string keys = KeysOf(sweep.source_index, task);
    if (task.keys == 1 || !counted.insert(keys).second) continue;
    // About so many calls make a key, try it, and check and remove it.
    const double paced = PacedSeconds(sweep.source_index, sweep.base.load, 6);
    const double typical =
        IsRsa(task)       ? RsaKeySeconds(task)
        : task.on_token() ? 0.01
                          : 2 * TypicalSeconds(task) +
                                (in_process_[sweep.source_index] ? 1e-5 : 1e-4);
    const double working = cores_ == 0                   ? 0
                           : key_seconds_.contains(keys) ? key_seconds_.at(keys)
                                                         : typical;
    seconds += static_cast<double>(task.keys) * std::max(paced, working);
  }
  return seconds;
}

std::optional<Pace> Forecast::PaceOf(size_t source, const Task& task) const {
  if (const auto known = paces_.find(KeyOf(source, task));
      known != paces_.end())
    return known->second;
  if (cores_ == 0) return Pace{0, kMaxRate};
  const double seconds = in_process_[source]
                             ? TypicalSeconds(task)
                             : 1.4 * TypicalSeconds(task) + 40e-6;
  return Pace{seconds + ToSeconds(task.added_rtt), cores_ / seconds};
}

double Forecast::Seconds(const Trial& trial, bool in_turns) const {
  const std::optional<Pace> pace = PaceOf(trial.source_index, trial.id.task);
  if (!pace) return 0;
  const Load& load = trial.id.load;
  const Task& task = trial.id.task;
  const bool in_process = in_process_[trial.source_index];
  const double burst =
      load.kind == LoadKind::kRate ? 0 : pace->BurstSeconds(load.level());
  double window = ToSeconds(load.duration);
  // A device has taken all of a burst's requests by the time that it is cut
  // off.
  double others = ToSeconds(load.warmup + 2 * load.ramp) +
                  (pace->computes_on_client ? pace->request_seconds : burst);
  // How often a source gets as precise as it should, only the run will tell.
  const double most =
      trial.patience.precision > 0 && !in_turns
          ? ToSeconds(trial.patience.max_duration) / trial.repetitions
      : in_turns ? ToSeconds(TimeForPrecision(trial))
                 : window;
  if (load.iterations > 0 && load.kind == LoadKind::kBurst) {
    window = static_cast<double>(load.iterations) * burst;
  } else {
    if (trial.patience.precision > 0 || pace->computes_on_client)
      window += std::max(0.0, most - window) *
                (trial.patience.precision > 0 ? 1 : 0.7);
    if (in_turns && kFewestTurns * burst <= ToSeconds(TimeForInterval(trial)))
      window = std::max(window, kFewestTurns * burst);
    if (in_turns && !pace->computes_on_client && load.level() == 1 &&
        load.kind == LoadKind::kBurst)
      window = std::max(
          {window, 2 * burst,
           std::min(kRequestsForMean * burst, ToSeconds(TimeForMean(trial)))});
    if (load.kind == LoadKind::kBurst)
      window = std::max(burst, window + (burst < window ? burst / 2 : 0));
  }
  if (load.max_rate > 0) {
    // Every load begins with one gap, and bursts start a gap apart.
    const double gap =
        (load.kind == LoadKind::kBurst ? load.level() : 1) / load.max_rate;
    others += gap;
    // Before it, the task is tried, and a burst's sessions are opened.
    others +=
        PacedSeconds(trial.source_index, load,
                     4 + (load.kind == LoadKind::kBurst ? load.level() : 1));
    if (load.kind == LoadKind::kBurst && gap > burst) {
      others += gap * std::ceil(ToSeconds(load.warmup) / gap) -
                ToSeconds(load.warmup);
      window = burst + gap * (load.iterations > 0
                                  ? static_cast<double>(load.iterations - 1)
                                  : std::ceil(ToSeconds(load.duration) / gap));
    }
  }
  const double turns =
      !in_turns ? 1
      : load.kind == LoadKind::kBurst
          ? window / std::max(burst, ToSeconds(ShortestTurn(false)))
          : window /
                ToSeconds(UsersTurnLength(FromSeconds(burst), load.duration));
  if (in_turns && load.kind == LoadKind::kBurst) {
    const double warmup = ToSeconds(WarmupOfTurn(load, FromSeconds(burst)));
    if (warmup > 0) others += turns * std::max(warmup, in_process ? 0 : burst);
  }
  if (cores_ == 0) return others + window;
  const double threads =
      std::min<double>(load.level(), in_process ? cores_ : 1000);
  others += 0.01 + turns * (0.8e-3 + 40e-6 * threads) + 50e-6 * threads;
  if (in_turns && load.kind == LoadKind::kUsers) others += 2 * burst * turns;
  // Opening an RSA ciphertext takes far longer than making it.
  if (IsRsa(task) && task.NeedsOnlyPublicKey() && !task.Consumes())
    others += in_process
                  ? std::max(window / 10, 16 * RsaPrivateSeconds(task) / cores_)
                  : window;
  return others + window;
}

double Forecast::SearchSeconds(const Sweep& sweep, const Results& results,
                               double scale) const {
  constexpr int kTypicalSteps = 12;
  constexpr double kTypicalConfirmations = 2.5;
  if (!SweepProgress(sweep).Next(results)) return 0;
  Trial confirm = Shortened(TrialOf(sweep, 1, SearchRole::kConfirm), scale);
  Trial step = TrialOf(sweep, 1, SearchRole::kStep);
  // A mix's runs go on until its rarest part has its samples, and that part's
  // few misses take more runs to judge.
  double stretch = 1;
  if (cores_ > 0 && confirm.patience.may_run_on &&
      sweep.slos.front() != kNoLimit) {
    for (const Part& part : PartsOf(sweep.base.task)) {
      if (sweep.base.task.is_mix())
        stretch = std::max(stretch, part.share < 0.05 ? 12.0 : 5.0);
    }
  }
  const double confirming =
      stretch * sweep.repetitions * ToSeconds(confirm.id.load.Length());
  double seconds = 0;
  for (const Slo& slo : sweep.slos) {
    step.id.load =
        ShortStep(sweep.base.load,
                  slo == kNoLimit ? 0 : std::min(slo.limit, kSecond) / 2);
    const Load load = Shortened(step, scale).id.load;
    seconds += cores_ == 0 ? confirming
                           : kTypicalSteps * 1.3 * ToSeconds(load.Length()) +
                                 kTypicalConfirmations * confirming;
  }
  const std::string name = sweep.base.SweepName() + ":";
  double done = 0;
  for (const Record& record : results.records()) {
    if (record.name.starts_with(name) && !record.is_aggregate())
      done += (record.details.window + record.details.warmup.value_or(0)) / 1e6;
  }
  return std::max(seconds - done, confirming);
}

double Forecast::SweepSeconds(const Sweep& sweep, bool in_turns,
                              const Results& results, double scale) const {
  if (!PaceOf(sweep.source_index, sweep.base.task) ||
      results.WrongBytesOf(sweep.base) != nullptr)
    return 0;
  double seconds = 0;
  const Pace pace = *PaceOf(sweep.source_index, sweep.base.task);
  if (!results.context.complete && NextToSaturate(sweep, results))
    seconds =
        SecondsToSaturate(*HeaviestFor(sweep, results), pace.request_seconds,
                          pace.computes_on_client) *
        (sweep.patience.keeps_duration ? 1
                                       : std::max(scale, kShortestSaturation));
  if (sweep.SeeksPeak() && sweep.base.load.think == 0) return seconds;
  if (sweep.search) return seconds + SearchSeconds(sweep, results, scale);
  for (const double level : sweep.levels) {
    const Trial trial =
        Shortened(TrialOf(sweep, level, SearchRole::kNone), scale);
    const std::string name = trial.Name();
    if (!results.IsSkipped(name) && !results.IsFailed(name))
      seconds +=
          static_cast<double>(std::max<int64_t>(
              0, sweep.repetitions - std::ssize(results.Repetitions(name)))) *
          Seconds(trial, in_turns || (trial.patience.takes_turns &&
                                      trial.patience.precision > 0));
  }
  return seconds;
}

Nanos Forecast::LengthOf(std::span<const Trial> trials) const {
  double seconds = 0;
  for (const Trial& trial : trials)
    seconds +=
        Seconds(trial, trial.patience.takes_turns &&
                           (trials.size() > 1 || trial.patience.precision > 0));
  return FromSeconds(seconds);
}

Nanos Forecast::LengthOf(std::span<const SweepGroup> groups,
                         const Results& results, double scale,
                         std::optional<size_t> only_source) const {
  double seconds = 0;
  // A source makes each RSA key once, and a token a second for OpenSSL to open.
  std::set<std::string> keys;
  std::set<std::string> many_keys = keys_made_;
  std::set<size_t> cross_checked;
  for (const SweepGroup& group : groups) {
    for (const Sweep& sweep : group) {
      if (only_source && only_source != sweep.source_index) continue;
      const double own =
          SweepSeconds(sweep, sweep.patience.takes_turns && group.size() > 1,
                       results, scale);
      if (own == 0) continue;
      seconds += own + KeySeconds(sweep, many_keys);
      // A source that waits has its peak held once more, to see what limits it.
      if (const std::optional<Load> heaviest = HeaviestFor(sweep, results);
          heaviest && heaviest->max_rate == 0 &&
          !PaceOf(sweep.source_index, sweep.base.task)->computes_on_client &&
          cross_checked.insert(sweep.source_index).second)
        seconds += 1.5 * ToSeconds(heaviest->duration) *
                   std::max(scale, kShortestSaturation);
      for (const Task& task : Ingredients(sweep.base.task)) {
        if (cores_ > 0 && IsRsa(task) && !Knows(sweep) &&
            keys.insert(absl::StrCat(sweep.source_index, "/", task.key_bits))
                .second)
          seconds +=
              RsaKeySeconds(task) * (in_process_[sweep.source_index] ? 1 : 1.3);
      }
    }
  }
  return FromSeconds(seconds);
}

std::optional<double> Forecast::ScaleToFit(std::span<const SweepGroup> groups,
                                           const Results& results,
                                           Nanos time) const {
  const auto fits = [&](double scale) {
    return LengthOf(groups, results, scale) <= time;
  };
  if (fits(1)) return 1;
  double low = 1e-4;
  double high = 1;
  if (!fits(low)) return std::nullopt;
  while (high > 1.05 * low) {
    const double middle = std::sqrt(low * high);
    (fits(middle) ? low : high) = middle;
  }
  return low;
}

}  // namespace p11bench
