#include "src/schedule/agenda.h"

#include <algorithm>
#include <iterator>

#include "src/schedule/saturation.h"

namespace p11bench {
namespace {

// After an interruption or a failure, a source catches up before all go on.
void KeepFurthestBehind(std::vector<Trial>& trials) {
  int least = kMaxRepetitions;
  int repetitions = 0;
  for (const Trial& trial : trials) {
    least = std::min(least, trial.repetition);
    repetitions = std::max(repetitions, trial.repetitions);
  }
  std::erase_if(trials,
                [&](const Trial& trial) { return trial.repetition > least; });
  for (Trial& trial : trials) trial.repetitions = repetitions;
}

}  // namespace

Agenda::Agenda(std::span<const SweepGroup> groups, std::mt19937_64* random)
    : random_(random) {
  for (const SweepGroup& group : groups) {
    for (const Sweep& sweep : group)
      sweeps_.push_back({&group, std::make_unique<SweepProgress>(sweep)});
  }
}

std::vector<Trial> Agenda::Next(const Results& results) {
  while (!sweeps_.empty()) {
    next_ = (random_ != nullptr ? (*random_)() : next_) % sweeps_.size();
    SweepProgress& progress = *sweeps_[next_].progress;
    const std::optional<Trial> trial =
        progress.Next(results, random_ != nullptr ? (*random_)() : 0);
    if (!trial) {
      std::ranges::copy(progress.capacities(), std::back_inserter(capacities_));
      sweeps_.erase(sweeps_.begin() + static_cast<ptrdiff_t>(next_));
      continue;
    }
    std::vector<Trial> trials;
    for (const Unfinished& sweep : sweeps_) {
      if (sweep.group != sweeps_[next_].group ||
          !(trial->patience.takes_turns || trial->patience.precision > 0))
        continue;
      if (std::optional<Trial> partner =
              sweep.progress->PartnerOf(*trial, results))
        trials.push_back(*std::move(partner));
    }
    KeepFurthestBehind(trials);
    if (trials.empty()) trials = {*trial};
    next_ += trials.size();
    return trials;
  }
  return {};
}

std::vector<Capacity> Agenda::CapacitiesSoFar(const Results& results) {
  std::vector<Capacity> capacities;
  for (const Unfinished& sweep : sweeps_)
    std::ranges::copy(sweep.progress->CapacitiesSoFar(results),
                      std::back_inserter(capacities));
  return capacities;
}

// One source after another, since a pause would let credit come back. Sources
// that compute here have none, and take turns at their peaks.
std::vector<Trial> NextToSaturate(const SweepGroup& group,
                                  const Results& results) {
  std::vector<Trial> in_turns;
  for (const Sweep& sweep : group) {
    const std::optional<Trial> trial =
        sweep.search ? std::nullopt : NextToSaturate(sweep, results);
    if (trial && !trial->patience.takes_turns) return {*trial};
    if (trial) in_turns.push_back(*trial);
  }
  return in_turns;
}

}  // namespace p11bench
