#include "src/analysis/outages.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

namespace p11bench {
namespace {

constexpr Nanos kShortest = 250 * kMillisecond;
// Fewer failures than this in a row are sporadic.
constexpr int64_t kFewestFailures = 3;
constexpr size_t kMostCandidates = 1000;
constexpr size_t kMostListed = 100;

// Of a few samples, the median: the largest may be the outage itself.
Nanos UsualHigh(const Histogram& times) {
  return times.Percentile(90).value_or(
      times.Percentile(50).value_or(times.max()));
}

void Join(const Outage& later, Outage& outage) {
  const bool recovered = outage.recovery > 0 && later.recovery > 0;
  outage.recovery = recovered ? std::max(outage.recovery,
                                         later.at + later.recovery - outage.at)
                              : 0;
  outage.length = std::max(outage.end(), later.end()) - outage.at;
  outage.ongoing |= later.ongoing;
  outage.delayed += later.delayed;
  outage.failed += later.failed;
  outage.missed += later.missed;
  outage.reconnects += later.reconnects;
  outage.setup = std::max(outage.setup, later.setup);
  if (outage.cause.empty()) outage.cause = later.cause;
}

}  // namespace

// A slow source leaves long gaps by nature. But behind a long queue requests
// are slow while answers are frequent, so the shorter measure counts.
Nanos OutageFinder::Threshold() const {
  const int factor = gaps_.Percentile(90) ? 6 : 20;  // Of a median.
  return std::max(kShortest,
                  factor * std::min(UsualHigh(service_), UsualHigh(gaps_)));
}

Nanos OutageFinder::GapStart() const {
  return std::max({grid_.open(), last_success_, waiting_since_});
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
    EndGap(tick);
    are_counted = recovering_;
    if (recovering_) FollowRecovery(tick);
    latencies_.Add(UsualHigh(whole.latency), 1);
    service_.Merge(whole.service);
    requests_ += whole.requests();
  }
  // Requests that were in flight can succeed after the failure that loses a
  // source.
  if (tick.last_success - last_failure_ >
          std::max(kShortest, whole.service.max()) ||
      gap_.reconnects > 0)
    stray_failures_ = 0;
  if (!ends_failing && !are_counted) stray_failures_ += whole.window_errors;
  last_failure_ = std::max(last_failure_, tick.last_failure);
  last_success_ = tick.last_success;
  waiting_since_ = ends_failing ? last_success_ : kNever;
  paused_ = 0;
  lost_ = false;
  gap_ = {};
  if (ends_failing) note_failures();
}

void OutageFinder::EndGap(const Tick& tick) {
  const Histogram& latency = tick.counts.whole.latency;
  const Nanos length =
      tick.first_success - std::min(GapStart(), tick.first_success);
  gaps_.Add(length, 1);
  const bool sporadic = gap_.failed > 0 && gap_.failed < kFewestFailures &&
                        latency.max() < length / 2;
  if (!lost_ && (length < kShortest || sporadic || paused_ > length / 2)) {
    if (recovering_) candidates_.back().failed += gap_.failed;
    return;
  }
  if (candidates_.size() == kMostCandidates) {
    const auto shortest =
        std::ranges::min_element(candidates_, {}, &Outage::length);
    dropped_.Add(shortest->length, 1);
    candidates_.erase(shortest);
  }
  gap_.at = tick.first_success - length - grid_.open();
  gap_.length = length;
  candidates_.push_back(gap_);
  recovering_ = true;
  usual_latency_ = latencies_.count() > 0
                       ? latencies_.Percentile(50).value_or(latencies_.max())
                       : kNever;
}

void OutageFinder::FollowRecovery(const Tick& tick) {
  Outage& outage = candidates_.back();
  const Histogram& latency = tick.counts.whole.latency;
  // With nothing before it to go by, the quickest since must do.
  const bool is_first = outage.at == 0;
  if (is_first) usual_latency_ = std::min(usual_latency_, latency.min());
  const Nanos usual = usual_latency_ == kNever ? 0 : usual_latency_;
  const Nanos margin = std::min(usual, outage.length / 2);
  outage.delayed +=
      latency.CountAbove(usual + std::max(margin, 10 * kMillisecond));
  if (latency.Percentile(50).value_or(latency.max()) >
      usual + std::max(margin, 100 * kMillisecond))
    return;
  outage.recovery = tick.first_success - grid_.open() - outage.at;
  recovering_ = false;
}

void OutageFinder::NoteLoss(Nanos now, const std::string& cause) {
  waiting_since_ = std::min(waiting_since_, now);
  gap_.failed += std::exchange(stray_failures_, 0);
  if (!std::exchange(lost_, true)) gap_.cause = cause;
}

void OutageFinder::NoteReconnection(Nanos setup) {
  ++gap_.reconnects;
  gap_.setup = setup;
}

Nanos OutageFinder::Silence(Nanos now) const {
  const Nanos length = now - std::min(now, GapStart());
  const bool sporadic = gap_.failed > 0 && gap_.failed < kFewestFailures;
  const bool counts =
      lost_ ? length >= kShortest
            : length >= Threshold() && !sporadic && paused_ <= length / 2;
  return counts ? length : 0;
}

std::vector<Outage> OutageFinder::Outages(Nanos end, int64_t waiting,
                                          int64_t& omitted) const {
  const Nanos threshold = Threshold();
  omitted += dropped_.CountAbove(threshold);
  std::vector<Outage> outages;
  for (const Outage& candidate : candidates_) {
    if ((candidate.length >= threshold || candidate.reconnects > 0) &&
        candidate.at < end - grid_.open())
      outages.push_back(candidate);
  }
  if (const Nanos length = Silence(end); length > 0) {
    Outage& last = outages.emplace_back(gap_);
    last.at = end - length - grid_.open();
    last.length = length;
    last.ongoing = true;
    last.delayed = waiting;
  }
  Nanos working = end - grid_.open();
  for (const Outage& outage : outages) working -= outage.length;
  if (!closed_loop_ || working <= 0) return outages;
  for (Outage& outage : outages)
    outage.missed = std::llround(static_cast<double>(requests_) *
                                 ToSeconds(outage.length) / ToSeconds(working));
  return outages;
}

void SetOutages(const std::vector<std::vector<Outage>>& by_runner,
                int64_t started_at, Timeline& timeline) {
  std::multimap<Nanos, std::pair<size_t, const Outage*>> in_order;
  for (size_t runner = 0; runner < by_runner.size(); ++runner) {
    for (const Outage& outage : by_runner[runner])
      in_order.emplace(outage.at, std::pair{runner, &outage});
  }
  std::vector<Outage>& outages = timeline.outages.emplace();
  std::set<size_t> hit;
  for (const auto& [at, found] : in_order) {
    if (!outages.empty() && at < outages.back().end()) {
      Join(*found.second, outages.back());
    } else {
      outages.emplace_back(*found.second).started_at =
          started_at + at / kMicrosecond;
      hit.clear();
    }
    hit.insert(found.first);
    if (by_runner.size() > 1)
      outages.back().runners = static_cast<int>(hit.size());
  }
  if (timeline.lost_requests) {
    for (const Outage& outage : outages)
      *timeline.lost_requests += outage.failed;
  }
  for (; outages.size() > kMostListed; ++timeline.outages_omitted)
    outages.erase(std::ranges::min_element(outages, {}, &Outage::length));
}

}  // namespace p11bench
