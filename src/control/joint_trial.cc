#include "src/control/joint_trial.h"

#include <algorithm>
#include <utility>

#include "src/analysis/attempts.h"
#include "src/analysis/client.h"
#include "src/analysis/play_off.h"
#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/base/stop.h"

namespace p11bench {
namespace {

// The runners of one machine must not take each other, or the supervisor, for
// strangers. Only the first to be asked saw none of the others' audits.
std::string WhatKeptAllBusy(
    const std::vector<std::vector<Observation>>& by_player, Nanos own_cpu) {
  std::vector<Observation> all;
  for (const std::vector<Observation>& observations : by_player) {
    const bool is_first = all.empty();
    for (const Observation& each : observations) {
      Contention& seen = all.emplace_back(each).contention;
      seen.own += std::exchange(own_cpu, 0);
      if (!is_first) seen.busy = seen.idle = 0;
    }
  }
  return WhatKeptClientBusy(all);
}

std::string WhyCutShort(const absl::Status& status) {
  if (!absl::IsCancelled(status)) return std::string(status.message());
  return Stop::reason() == StopReason::kStopIf ? "--stop_if ended the run"
         : Stop::reason() == StopReason::kTimeBudget
             ? "the time budget ran out"
             : "the run was interrupted";
}

// Says why the rows cannot stand, or nothing.
std::string Unsteadiness(const std::vector<Record>& records) {
  return records.back().details.steadiness > Steadiness::kSteady
             ? "it was not steady"
             : "";
}

}  // namespace

Player JointTrials::Prepare(const Trial& trial) {
  SupervisedSource& source = sources_[trial.source_index];
  return {.trial = trial,
          .take_turn =
              [&source](const Load& load, bool counts) {
                return source.TakeTurn(load, counts);
              },
          .has_many_runners = source.Shares(trial.id.load).size() > 1,
          .status = Stop::requested() ? Interrupted() : source.Prepare(trial)};
}

std::vector<Player> JointTrials::Play(const std::vector<Trial>& trials,
                                      std::vector<Measured>& results) {
  std::vector<Player> players;
  for (const Trial& trial : trials) {
    Player& player = players.emplace_back(Prepare(trial));
    for (const Trial& other : trials)
      player.shares_token |=
          &other != &trial && sources_[trial.source_index].SharesTokenWith(
                                  sources_[other.source_index]);
  }
  const Nanos cpu = ProcessCpuTime();
  TakeTurns(players, random_);
  Conclude(players, ProcessCpuTime() - cpu, results);
  return players;
}

void JointTrials::Conclude(std::vector<Player>& players, Nanos own_cpu,
                           std::vector<Measured>& results) {
  std::vector<std::vector<Observation>> observations(players.size());
  for (size_t index = 0; index < players.size(); ++index) {
    Player& player = players[index];
    if (!player.status.ok()) continue;
    absl::StatusOr<std::vector<Observation>> audited =
        sources_[player.trial.source_index].Audit();
    player.status = audited.status();
    if (audited.ok()) observations[index] = *std::move(audited);
  }
  const std::string busy = WhatKeptAllBusy(observations, own_cpu);
  const auto turn_set = static_cast<int64_t>(1 + random_() % 1'000'000'000);
  results.clear();
  for (size_t index = 0; index < players.size(); ++index) {
    Player& player = players[index];
    Measured& result = results.emplace_back(std::vector<Record>());
    if (const std::string why =
            sources_[player.trial.source_index].TakeStaleness();
        !why.empty()) {
      player.status = absl::OkStatus();
      player.runs_unbroken = true;
      player.distortion = "it went stale while it waited (" + why + ")";
      continue;
    }
    absl::StatusOr<CombinedObservation> total = CombinedObservation();
    if (!observations[index].empty())
      total = Combine(observations[index], player.trial.id.load.kind);
    player.status.Update(total.status());
    if (!player.status.ok()) {
      result = player.status;
      continue;
    }
    SupervisedSource& source = sources_[player.trial.source_index];
    Tally& whole = total->total.measurement.whole;
    source.AddUnreportedErrors(player.trial.id.task, whole);
    // One window has the means to wait for a slow request, or to name a
    // failure.
    player.runs_unbroken |=
        whole.requests() == 0 ||
        (player.trial.id.load.iterations == 0 &&
         LacksPart(player.trial.id.task, total->total.measurement));
    if (!player.runs_unbroken) {
      total->client_busy = busy;
      result = player.log.Records(player.trial, *total, turn_set);
      player.distortion = Unsteadiness(*result);
      player.runs_unbroken = !player.distortion.empty();
    }
    if (player.runs_unbroken) source.KeepErrors(player.trial.id.task, whole);
  }
}

Measured JointTrials::MeasureUnbroken(const Trial& trial,
                                      const std::string& distortion) {
  if (Stop::requested()) return Interrupted();
  Measured records =
      MeasureTrial(trial, [&](const Trial& attempt, const std::string& why) {
        watch_.KeepIfItHeldAnOutage("it was measured again, since " + why);
        if (!why.empty()) on_retry_(attempt, why);
        return sources_[trial.source_index].Measure(attempt, &watch_);
      });
  if (records.ok() || absl::IsDataLoss(records.status())) {
    watch_.Forget();
  } else {
    watch_.Keep(WhyCutShort(records.status()));
  }
  if (records.ok() && !distortion.empty())
    records->back().details.warnings.push_back(
        {Warning::Code::kUnbroken,
         "while this source took turns with the others, " + distortion +
             ", so it was measured again in one stretch; add --repetitions to "
             "give its ratio a 95% interval"});
  return records;
}

std::vector<Measured> JointTrials::Measure(const std::vector<Trial>& trials) {
  std::vector<Measured> results;
  const Patience& patience = trials.front().patience;
  if (!patience.takes_turns ||
      (trials.size() == 1 && patience.precision == 0)) {
    for (const Trial& trial : trials)
      results.push_back(MeasureUnbroken(trial, ""));
    return results;
  }
  std::vector<Player> players;
  do {
    players = Play(trials, results);
  } while (std::ranges::any_of(players, &absl::IsFailedPrecondition,
                               &Player::status));  // Suspended.
  for (size_t index = 0; index < players.size(); ++index) {
    const Player& player = players[index];
    if (player.status.ok() && player.runs_unbroken)
      results[index] = MeasureUnbroken(player.trial, player.distortion);
  }
  return results;
}

absl::StatusOr<double> JointTrials::BestLevel(
    Trial trial, const std::vector<Point>& contenders) {
  trial.id.load =
      trial.id.load.AtLevel(contenders.back().front()->id.load.level());
  if (contenders.size() == 1) return trial.id.load.level();
  absl::StatusOr<double> level;
  do {
    const Player player = Prepare(trial);
    RETURN_IF_ERROR(player.status);
    level = PlayOff(contenders, player, random_);
  } while (absl::IsFailedPrecondition(level.status()));
  if (level.ok())
    RETURN_IF_ERROR(sources_[trial.source_index].Audit().status());
  return level;
}

}  // namespace p11bench
