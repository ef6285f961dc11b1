#include "src/schedule/step_ladder.h"

namespace p11bench {

void MergeTallies(const Tallies& from, Tallies& into) {
  for (const auto& [part, tally] : from) {
    into[part].latency.Merge(tally.latency);
    into[part].window_errors += tally.window_errors;
  }
}

Step StepOf(const Tally& tally, Nanos at, Nanos length) {
  Step step{at, length, tally.requests(), tally.window_errors};
  if (step.requests > 0) step.max = ToMicros(tally.latency.max());
  if (const auto time = tally.latency.Percentile(50))
    step.p50 = ToMicros(*time);
  if (const auto time = tally.latency.Percentile(99))
    step.p99 = ToMicros(*time);
  return step;
}

StepLadder::StepLadder(int64_t count) : rungs_{{1}} {
  while (rungs_.back().size * int64_t{kMostSteps} < count)
    rungs_.push_back({2 * rungs_.back().size});
}

void StepLadder::Add(const Tallies& tallies, Nanos end) {
  if (rungs_.front().closed.size() == kMostSteps && rungs_.size() > 1)
    rungs_.pop_front();
  ++count_;
  end_ = end;
  for (Rung& rung : rungs_) {
    rung.open.try_emplace("");
    MergeTallies(tallies, rung.open);
    if (count_ % rung.size != 0) continue;
    std::map<std::string, Step>& steps = rung.closed.emplace_back();
    for (const auto& [part, tally] : rung.open)
      steps[part] = StepOf(tally, rung.open_from, end - rung.open_from);
    rung.open.clear();
    rung.open_from = end;
  }
}

std::vector<Step> StepLadder::Of(const std::string& part) const {
  const Rung& rung = rungs_.front();
  std::vector<Step> steps;
  for (const std::map<std::string, Step>& by_part : rung.closed) {
    const Step& whole = by_part.at("");
    steps.push_back(by_part.contains(part) ? by_part.at(part)
                                           : Step{whole.at, whole.length});
  }
  if (rung.open_from < end_)
    steps.push_back(
        StepOf(rung.open.contains(part) ? rung.open.at(part) : Tally(),
               rung.open_from, end_ - rung.open_from));
  return steps;
}

}  // namespace p11bench
