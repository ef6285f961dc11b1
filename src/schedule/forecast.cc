#include "src/schedule/forecast.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "absl/strings/str_cat.h"
#include "src/judge/ladder.h"
#include "src/judge/thresholds.h"
#include "src/model/parts.h"
#include "src/schedule/agenda.h"
#include "src/schedule/attempts.h"
#include "src/schedule/cross_checks.h"
#include "src/schedule/turns.h"

namespace p11bench {
namespace {

// The share of its length that a time budget must leave to a saturation.
constexpr double kShortestSaturation = 0.25;
constexpr double kLongestBurst = 15;  // Seconds.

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

// The part of `results` that decides what `group` still needs.
Results RowsOf(const SweepGroup& group, const Results& results) {
  Results rows;
  rows.context.usable_cores = results.context.usable_cores;
  rows.context.sources = results.context.sources;
  rows.context.ranks = results.context.ranks;
  std::set<std::string> names;
  for (const Sweep& sweep : group) {
    for (CaseId id : {sweep.base, UsersOf(sweep.base)}) {
      names.insert(id.SweepName());
      for (const Part& part : PartsOf(sweep.base.task)) {
        id.task = part.task;
        names.insert(id.SweepName());
      }
    }
  }
  for (const std::string& name : names) {
    for (const Point& point : results.CasesOf(name)) {
      for (const Record* row : point) rows.Add(*row);
    }
  }
  for (const auto* absences : {&results.skipped(), &results.failed()}) {
    for (const Absence& absence : *absences) {
      if (names.contains(absence.name.substr(0, absence.name.rfind(':'))))
        rows.AddSkipped(absence);
    }
  }
  return rows;
}

}  // namespace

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

// How long --max_rate makes so many `calls` outside a load take.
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
    const double working =
        cores_ == 0 ? 0
        : key_seconds_.contains(keys)
            ? key_seconds_.at(keys)
            : TypicalKeySeconds(task, in_process_[sweep.source_index]);
    seconds += static_cast<double>(task.keys) * std::max(paced, working);
  }
  return seconds;
}

std::optional<Pace> Forecast::PaceOf(size_t source, const Task& task) const {
  if (const auto known = paces_.find(KeyOf(source, task));
      known != paces_.end())
    return known->second;
  if (cores_ > 0) return TypicalPace(task, in_process_[source], cores_);
  return Pace{1e-7, 1e7, true, 1, {}, 0, 0};
}

void Forecast::Learn(const Trial& trial, const Record& row) {
  int& warm = warm_workers_[trial.source_index];
  warm = std::max(warm, row.details.workers);
  std::optional<Pace> known = PaceOf(trial.source_index, trial.id.task);
  if (!known) return;
  Pace& pace = paces_[KeyOf(trial.source_index, trial.id.task)].emplace(*known);
  pace.computes_on_client = row.details.computes_on_client;
  // A few requests of a mix may not be its usual ones.
  if (trial.id.task.is_mix() && row.details.requests < kRequestsForMean) return;
  const double latency = row.latency.mean.value_or(0) / 1e6;
  const bool has_queue = trial.id.load.kind != LoadKind::kRate &&
                         latency > 2 * pace.request_seconds &&
                         !row.details.conditions.held_to_rate;
  if (trial.id.load.concurrency == 1)
    pace.request_seconds =
        std::min(latency, row.service.mean.value_or(0) / 1e6);
  if (has_queue || row.items_per_second > pace.per_second)
    pace.per_second = row.items_per_second;
}

std::optional<double> Forecast::TooLongBurst(const Trial& trial) const {
  const auto known = paces_.find(KeyOf(trial.source_index, trial.id.task));
  const Load& load = trial.id.load;
  if (!trial.patience.skips_long_bursts || load.kind != LoadKind::kBurst ||
      load.concurrency == 1 || trial.repetition > 0 || known == paces_.end() ||
      !known->second)
    return std::nullopt;
  const double seconds = known->second->BurstSeconds(load.level());
  return seconds > kLongestBurst ? std::optional(seconds) : std::nullopt;
}

Trial Forecast::Fitted(Trial trial, double scale) const {
  Load& load = trial.id.load;
  const std::optional<Pace> pace = PaceOf(trial.source_index, trial.id.task);
  // To warm up for a device's long burst takes a whole one. That is needless
  // once the threads have all made a call.
  if (load.kind == LoadKind::kBurst && trial.patience.may_skip_warmup && pace &&
      !pace->computes_on_client &&
      pace->BurstSeconds(load.level()) > ToSeconds(load.warmup) &&
      warm_workers_[trial.source_index] >=
          std::min(load.level(), pace->most_workers))
    load.warmup = 0;
  // A window that is sure to hold too few requests would be run again.
  if (load.saturates && load.concurrency == 1 && load.iterations > 0 && pace)
    load.duration = std::max(
        load.duration, FromSeconds(static_cast<double>(load.iterations + 1) *
                                   pace->request_seconds) /
                           kMillisecond * kMillisecond);
  return Shortened(trial, scale);
}

// Gives the records of each trial, and adds its time to its source's `seconds`.
std::vector<std::vector<Record>> Forecast::Imagine(
    std::span<const Trial> trials, std::vector<double>& seconds) const {
  constexpr double kTurnSeconds = 1e-3;  // To tell the runners, and hear back.
  std::mt19937_64 random(1);  // NOLINT(cert-msc51-cpp): so that it repeats.
  std::vector<Pace> paces;
  std::vector<Player> players(trials.size());
  std::vector<double> spent(trials.size());
  std::vector<CombinedObservation> totals(trials.size());
  for (size_t index = 0; index < trials.size(); ++index) {
    const Trial& trial = trials[index];
    paces.push_back(*PaceOf(trial.source_index, trial.id.task));
    players[index].trial = trial;
    players[index].trial.patience.precision = 0;
    players[index].runs_unbroken = !AreInTurns(trials);
    players[index].take_turn = [&, index](const Load& load, bool counts) {
      // This machine's speed wanders, which makes for more turns.
      Pace pace = paces[index];
      if (pace.computes_on_client) {
        const double slowing = std::lognormal_distribution(0.0, 0.1)(random);
        pace.request_seconds *= slowing;
        pace.per_second /= slowing;
      }
      Imagined turn = p11bench::Imagine(pace, trials[index].id.task, load);
      const Observation& total = turn.observation.total;
      spent[index] +=
          turn.seconds +
          (cores_ > 0 ? kTurnSeconds * (1 + total.measurement.workers / 25.0)
                      : 0);
      if (counts) totals[index].total.measurement.Append(total.measurement);
      totals[index].total.computes_on_client = total.computes_on_client;
      totals[index].cpu_utilization = turn.observation.cpu_utilization;
      return std::move(turn.observation);
    };
  }
  if (AreInTurns(trials)) TakeTurns(players, random);

  std::vector<std::vector<Record>> records;
  for (size_t index = 0; index < trials.size(); ++index) {
    const Trial& trial = players[index].trial;
    const Load& load = trial.id.load;
    const Pace& pace = paces[index];
    // Under a cap the task is tried, and a burst's sessions opened, in turn.
    const double workers = load.kind == LoadKind::kRate
                               ? 1
                               : std::min(load.level(), pace.most_workers);
    const double readying =
        pace.trial_seconds + workers * pace.worker_seconds +
        PacedSeconds(trial.source_index, load,
                     4 + (load.kind == LoadKind::kBurst ? load.level() : 1));
    const auto attempt = [&](const Trial& each, const std::string& /*why*/) {
      Imagined window = p11bench::Imagine(pace, each.id.task, each.id.load);
      spent[index] += readying + window.seconds;
      return std::move(window.observation);
    };
    if (players[index].runs_unbroken ||
        totals[index].total.measurement.whole.requests() == 0) {
      records.push_back(
          MeasureTrial(trial, attempt).value_or(std::vector<Record>()));
    } else {
      spent[index] += readying;
      records.push_back(players[index].log.Records(trial, totals[index], 1));
    }
    // How soon a case is as precise as it should be, only the run will tell.
    const Patience& patience = trials[index].patience;
    seconds[trial.source_index] += std::max(
        spent[index],
        patience.precision > 0 && cores_ > 0 && !IsPeakRun(trial.search)
            ? ToSeconds(patience.max_duration) / trial.repetitions
            : 0);
  }
  return records;
}

void Forecast::ImagineGroup(const SweepGroup& group, const Results& results,
                            double scale, Seconds& seconds) {
  Results rows = RowsOf(group, results);
  Agenda agenda({&group, 1});
  const auto next = [&] {
    const std::vector<Trial> trials = agenda.Next(rows);
    return !trials.empty() || results.context.complete
               ? trials
               : NextToSaturate(group, rows);
  };
  for (std::vector<Trial> trials; !(trials = next()).empty();) {
    std::erase_if(trials, [&](const Trial& trial) {
      const bool is_skipped = TooLongBurst(trial).has_value();
      if (is_skipped) rows.AddSkipped({trial.Name(), trial.id, ""});
      return is_skipped;
    });
    if (trials.empty()) continue;
    for (Trial& trial : trials) trial = Fitted(trial, scale);
    std::vector<double> once(in_process_.size());
    std::vector<std::vector<Record>> records = Imagine(trials, once);
    for (size_t index = 0; index < trials.size(); ++index) {
      const Trial& trial = trials[index];
      if (records[index].empty()) rows.AddSkipped({trial.Name(), trial.id, ""});
      int& warm = warm_workers_[trial.source_index];
      // One repetition stands for all that are left.
      const int left = std::max(1, trial.repetitions - trial.repetition);
      seconds.own[trial.source_index] += left * once[trial.source_index];
      for (Record& record : records[index]) {
        warm = std::max(warm, record.details.workers);
        for (int each = 0; each < left; ++each, ++record.details.repetition)
          rows.Add(record);
      }
    }
  }
  for (const Sweep& sweep : group) {
    const std::optional<Trial> trial = TwoProcessTrial({sweep}, rows);
    if (!trial || results.context.complete) continue;
    seconds.second_process[sweep.source_index] =
        PaceOf(sweep.source_index, sweep.base.task)->first_seconds / 2;
    Imagine(std::array{Fitted(*trial, scale)}, seconds.second_process);
  }
}

Nanos Forecast::LengthOf(std::span<const Trial> trials) const {
  std::vector<double> seconds(in_process_.size());
  if (std::ranges::all_of(trials, [&](const Trial& trial) {
        return PaceOf(trial.source_index, trial.id.task).has_value();
      }))
    Imagine(trials, seconds);
  return FromSeconds(std::reduce(seconds.begin(), seconds.end()));
}

Nanos Forecast::LengthOf(std::span<const SweepGroup> groups,
                         const Results& results, double scale,
                         std::optional<size_t> only_source) const {
  constexpr size_t kMostImagined = 600;  // Cases. A huge plan is sampled.
  size_t cases = 0;
  for (const SweepGroup& group : groups)
    cases += group.size() * group.front().levels.size();
  const size_t stride = std::min(groups.size(), cases / kMostImagined) | 1;

  Forecast later = *this;
  Seconds seconds{std::vector<double>(in_process_.size()),
                  std::vector<double>(in_process_.size())};
  double keys = 0;
  std::set<std::string> counted = keys_made_;
  double sampled = 0;
  for (size_t index = 0; index < groups.size(); ++index) {
    SweepGroup group = groups[index];
    std::erase_if(group, [&](const Sweep& sweep) {
      return !PaceOf(sweep.source_index, sweep.base.task) ||
             results.WrongBytesOf(sweep.base) != nullptr;
    });
    if (index % stride == 0) {
      later.ImagineGroup(group, results, scale, seconds);
      ++sampled;
    }
    for (const Sweep& sweep : group) {
      const size_t source = sweep.source_index;
      if (only_source.value_or(source) != source ||
          !SweepProgress(sweep).Next(results))
        continue;
      keys += KeySeconds(sweep, counted);
      // A source makes an RSA key once, which sizing has done if it ran.
      if (!Knows(sweep) &&
          counted.insert(absl::StrCat(source, "/", sweep.base.task.key_bits))
              .second)
        keys += PaceOf(source, sweep.base.task)->first_seconds;
    }
  }
  double total = keys;
  for (size_t source = 0; source < in_process_.size() && sampled > 0;
       ++source) {
    if (only_source.value_or(source) == source)
      total +=
          seconds.own[source] * static_cast<double>(groups.size()) / sampled +
          seconds.second_process[source];
  }
  return FromSeconds(total);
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
