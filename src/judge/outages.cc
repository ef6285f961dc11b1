#include "src/judge/outages.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "src/judge/thresholds.h"

namespace p11bench {
namespace {

constexpr size_t kMostCandidates = 1000;
constexpr size_t kMostListed = 100;
constexpr int64_t kRecentTicks = 10;

Nanos MedianTime(const Histogram& times) {
  return times.Percentile(50).value_or(times.max());
}

// Of a few samples, the median: the largest may be the outage itself.
Nanos UsualHigh(const Histogram& times) {
  return times.Percentile(90).value_or(MedianTime(times));
}

// Of the calls that were not held up.
Nanos PromptHigh(const Histogram& times, Nanos held_from) {
  const int64_t prompt = times.count() - times.CountAbove(held_from);
  int64_t rank = prompt - prompt / 100;
  for (const auto& [low, high, count] : times.Buckets()) {
    if ((rank -= count) <= 0) return high;
  }
  return 0;
}

}  // namespace

// A slow source leaves long gaps by nature. Each measure of that can be too
// long, so the least counts: a queue lengthens the service times, and frequent
// stalls lengthen both p90s.
Nanos OutageFinder::Threshold() const {
  const Nanos upkeep = MedianTime(upkeeps_);
  const Nanos by_median = kOutageOfMedian * (MedianTime(services_) + upkeep);
  if (!gaps_.Percentile(90)) return std::max(kShortestOutage, by_median);
  return std::max(
      kShortestOutage,
      std::min({by_median, kOutageOfHigh * (UsualHigh(all_service_) + upkeep),
                kOutageOfHigh * UsualHigh(gaps_)}));
}

// A source that has been throttled leaves gaps too, and goes on doing so.
Nanos OutageFinder::RecentThreshold() const {
  if (std::ssize(recent_) < kRecentTicks) return 0;
  const auto ranked = [this](Nanos Recent::*figure, int rank) {
    std::array<Nanos, kRecentTicks> times{};
    for (size_t index = 0; index < times.size(); ++index)
      times[index] = recent_[index].*figure;
    std::sort(times.begin(), times.end());
    return times[rank];
  };
  return std::min(
      kOutageOfRecentQuickest * ranked(&Recent::quickest, kRecentTicks / 2 - 1),
      kOutageOfRecentGap * ranked(&Recent::gap, kRecentTicks - 2));
}

Nanos OutageFinder::GapStart() const {
  return std::max({grid_.open(), last_success_, waiting_since_});
}

// The gaps that a call waited through have ended by the time that it settles.
void OutageFinder::Settle(Nanos through) {
  const Nanos held_from =
      std::max(kShortestOutage, kOutageOfMedian * MedianTime(services_));
  for (const SlowCall& call : partial_.Settle(
           through, {held_from, PromptHigh(all_service_, held_from)})) {
    const Nanos start = call.start - grid_.open();
    for (auto gap = candidates_.rbegin();
         gap != candidates_.rend() && gap->outage.end() > start; ++gap) {
      const Outage& outage = gap->outage;
      if (call.end - grid_.open() < outage.at + outage.length / 2) continue;
      ++gap->stuck;
      if (start > outage.at) ++gap->sent;
    }
  }
}

// True if it is no more than late answers, or sporadic errors, that came
// together as they must now and then.
bool OutageFinder::IsChance(const Outage& gap, int64_t stuck) const {
  if (gap.reconnects > 0) return false;
  if (gap.failed >= kFewestFailures) {
    const auto served = static_cast<double>(requests_ + 1);
    return stuck == 0 &&
           served * std::pow(static_cast<double>(failure_runs_) / served,
                             gap.failed) >
               kFalseAlarms;
  }
  return gap
      .length<kLongestLateAnswer&& static_cast<double>(partial_.late() + 1) *
              std::pow(partial_.LateShare(), stuck - 1)>
          kFalseAlarms;
}

void OutageFinder::Add(const Tick& tick) {
  const Tally& whole = tick.counts.whole;
  const auto note_failures = [&] {
    gap_.failed += whole.window_errors;
    if (gap_.cause.empty() && !whole.errors_by_code.empty())
      gap_.cause = whole.errors_by_code.begin()->first;
  };
  waiting_since_ = std::min(waiting_since_, tick.first_due);
  paused_ += tick.counts.paused;
  if (tick.first_success == kNever) return note_failures();

  const bool ends_failing = tick.last_failure > tick.last_success;
  if (!ends_failing) note_failures();
  bool are_counted = false;  // Its failures, as an outage's.
  if (grid_.InsideWindow(tick.index)) {
    const Nanos gap =
        tick.first_success - std::min(GapStart(), tick.first_success);
    EndGap(tick, gap);
    if (gap_.failed > 0) ++failure_runs_;
    are_counted = recovering_;
    if (recovering_) FollowRecovery(tick);
    NoteSuccesses(tick, gap);
  }
  // Requests that were in flight can succeed after the failure that loses a
  // source.
  if (tick.last_success - last_failure_ >
          std::max(kShortestOutage, whole.service.max()) ||
      gap_.reconnects > 0)
    stray_failures_ = 0;
  if (!ends_failing && !are_counted) stray_failures_ += whole.window_errors;
  last_failure_ = std::max(last_failure_, tick.last_failure);
  last_success_ = tick.last_success;
  waiting_since_ = ends_failing ? last_success_ : kNever;
  paused_ = 0;
  lost_ = false;
  obstacle_.clear();
  gap_ = {};
  if (ends_failing) note_failures();
  Settle(last_success_);
}

void OutageFinder::NoteSuccesses(const Tick& tick, Nanos gap) {
  const Tally& whole = tick.counts.whole;
  gaps_.Add(gap, 1);
  latencies_.Add(UsualHigh(whole.latency), 1);
  services_.Add(MedianTime(whole.service), 1);
  upkeeps_.Add(tick.longest_upkeep, 1);
  all_service_.Merge(whole.service);
  requests_ += whole.requests();
  recent_.push_back({gap, std::min(whole.service.min(), whole.service.max())});
  if (std::ssize(recent_) > kRecentTicks) recent_.pop_front();

  const auto judged = std::ranges::find(
      candidates_, gaps_.count() - kRecentTicks, &Candidate::tick);
  if (judged == candidates_.end() || judged->outage.reconnects > 0 ||
      judged->outage.length >= RecentThreshold())
    return;
  recovering_ &= judged + 1 != candidates_.end();
  candidates_.erase(judged);
}

void OutageFinder::EndGap(const Tick& tick, Nanos length) {
  const bool sporadic = gap_.failed > 0 && gap_.failed < kFewestFailures &&
                        tick.counts.whole.latency.max() < length / 2;
  // A slow source's usual gaps must not cut the recovery from an outage short.
  const bool is_usual = length < kShortestOutage ||
                        (recovering_ && length < Threshold() &&
                         length < candidates_.back().outage.length / 2);
  if (!lost_ && (is_usual || sporadic || paused_ > length / 2)) {
    if (recovering_) candidates_.back().outage.failed += gap_.failed;
    return;
  }
  if (candidates_.size() == kMostCandidates) {
    const auto shortest = std::ranges::min_element(
        candidates_, {},
        [](const Candidate& each) { return each.outage.length; });
    if (!IsChance(shortest->outage, shortest->stuck))
      dropped_.Add(shortest->outage.length, 1);
    candidates_.erase(shortest);
  }
  candidates_.push_back(
      {{GapUntil(tick.first_success, length)}, gaps_.count() + 1});
  recovering_ = true;
  usual_latency_ = latencies_.count() > 0 ? MedianTime(latencies_) : kNever;
}

Outage OutageFinder::GapUntil(Nanos end, Nanos length) const {
  Outage outage = gap_;
  outage.at = end - length - grid_.open();
  outage.length = length;
  outage.began_earlier = std::max(last_success_, waiting_since_) < grid_.open();
  return outage;
}

void OutageFinder::FollowRecovery(const Tick& tick) {
  Outage& outage = candidates_.back().outage;
  const Histogram& latency = tick.counts.whole.latency;
  // With nothing before it to go by, the quickest since must do.
  const bool is_first = outage.at == 0;
  if (is_first) usual_latency_ = std::min(usual_latency_, latency.min());
  const Nanos usual = usual_latency_ == kNever ? 0 : usual_latency_;
  const Nanos margin = std::min(usual, outage.length / 2);
  outage.delayed += latency.CountAbove(usual + std::max(margin, kLeastDelay));
  if (MedianTime(latency) > usual + std::max(margin, kLeastAbnormal)) return;
  outage.recovery = tick.first_success - grid_.open() - outage.at;
  recovering_ = false;
}

void OutageFinder::NoteLoss(Nanos now, const std::string& cause) {
  waiting_since_ = std::min(waiting_since_, now);
  gap_.failed += std::exchange(stray_failures_, 0);
  if (!std::exchange(lost_, true)) gap_.cause = cause;
}

void OutageFinder::NoteReconnection(Nanos setup) {
  obstacle_.clear();
  ++gap_.reconnects;
  gap_.setup = setup;
}

Nanos OutageFinder::Silence(Nanos now) const {
  const Nanos length = now - std::min(now, GapStart());
  const bool sporadic = gap_.failed > 0 && gap_.failed < kFewestFailures;
  const bool counts =
      lost_ ? length >= kShortestOutage
            : length >= std::max(Threshold(), RecentThreshold()) && !sporadic &&
                  paused_ <= length / 2 &&
                  !IsChance(GapUntil(now, length), partial_.inside());
  return counts ? length : 0;
}

std::vector<Outage> OutageFinder::Outages(Nanos end, int64_t waiting,
                                          int64_t& omitted) const {
  return OutageFinder(*this).Conclude(end, waiting, omitted);
}

std::vector<Outage> OutageFinder::Conclude(Nanos end, int64_t waiting,
                                           int64_t& omitted) {
  const Nanos silence = Silence(end);
  if (silence > 0) {
    Outage last = GapUntil(end, silence);
    last.ongoing = true;
    last.delayed = waiting;
    if (!obstacle_.empty())
      last.cause += "; it could not reconnect: " + obstacle_;
    candidates_.push_back({{last}, gaps_.count() + 1});
  }
  Settle(kNever);
  const Nanos threshold = Threshold();
  omitted += dropped_.CountAbove(threshold);
  std::vector<Gap> gaps;
  Nanos working = end - grid_.open();
  for (const Candidate& gap : candidates_) {
    const Outage& outage = gap.outage;
    const Nanos least = std::max(
        threshold,
        gap.tick > gaps_.count() - kRecentTicks ? RecentThreshold() : 0);
    if (!outage.ongoing &&
        ((outage.length < least && outage.reconnects == 0) ||
         outage.at >= end - grid_.open() || IsChance(outage, gap.stuck)))
      continue;
    gaps.push_back(gap);
    working -= outage.length;
  }
  for (Gap& gap : gaps) {
    if (closed_loop_ && working > 0)
      gap.outage.missed =
          std::llround(static_cast<double>(requests_) *
                       ToSeconds(gap.outage.length) / ToSeconds(working));
  }
  return partial_.Outages(gaps, end);
}

void SetOutages(const std::vector<std::vector<Outage>>& by_runner,
                int64_t started_at, Timeline& timeline) {
  std::multimap<Nanos, std::pair<size_t, const Outage*>> in_order;
  for (size_t runner = 0; runner < by_runner.size(); ++runner) {
    for (const Outage& outage : by_runner[runner])
      in_order.emplace(outage.at, std::pair{runner, &outage});
  }
  std::vector<Outage>& outages = timeline.outages.emplace();
  std::map<size_t, double> shares;  // By runner, in the last outage.
  for (const auto& [at, found] : in_order) {
    if (!outages.empty() && at < outages.back().end()) {
      outages.back().Join(*found.second);
    } else {
      outages.emplace_back(*found.second).started_at =
          started_at + at / kMicrosecond;
      shares.clear();
    }
    shares[found.first] =
        std::max(shares[found.first], found.second->affected_share);
    double sum = 0;
    for (const auto& [runner, share] : shares) sum += share;
    if (by_runner.size() > 1)
      outages.back().runners = static_cast<int>(shares.size());
    outages.back().affected_share = sum / static_cast<double>(by_runner.size());
  }
  if (timeline.lost_requests) {
    for (const Outage& outage : outages)
      *timeline.lost_requests += outage.failed;
  }
  for (; outages.size() > kMostListed; ++timeline.outages_omitted)
    outages.erase(std::ranges::min_element(outages, {}, &Outage::length));
}

}  // namespace p11bench
