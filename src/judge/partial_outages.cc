#include "src/judge/partial_outages.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "src/judge/thresholds.h"

namespace p11bench {

void PartialOutageFinder::Spell::Add(const Spell& later) {
  start = std::min(start, later.start);
  sent_until = std::max(sent_until, later.sent_until);
  hit_until = std::max(hit_until, later.hit_until);
  for (const auto count : {&Spell::served, &Spell::failed, &Spell::held,
                           &Spell::overtaken, &Spell::lost})
    this->*count += later.*count;
  if (cause.empty()) cause = later.cause;
}

double PartialOutageFinder::Spell::Excess() const {
  return static_cast<double>(hit()) -
         kLeastAffected * static_cast<double>(calls());
}

// A freeze or a queue holds up calls too, but lets no later ones past. The last
// few before every worker is stuck have none to pass them.
bool PartialOutageFinder::Spell::HoldsOnlySome() const {
  return overtaken >= kFewestFailures && 3 * overtaken >= held;
}

PartialOutageFinder::Slot& PartialOutageFinder::SlotAt(Nanos time) {
  return slots_[std::max(next_, grid_.TickAt(time))];
}

void PartialOutageFinder::Take(const Progress& progress) {
  inside_ = progress.inside;
  std::erase_if(inside_, [&](const SlowCall& call) {
    return call.start < awaited_from_;
  });
  for (const Tick& tick : progress.ticks) {
    for (const SlowCall& call : tick.slow) {
      if (call.start >= awaited_from_) SlotAt(call.start).slow.push_back(call);
    }
    if (!grid_.InsideWindow(tick.index)) continue;
    const Tally& whole = tick.counts.whole;
    Slot& slot = slots_[std::max(next_, tick.index)];
    slot.served += whole.requests();
    slot.failed +=
        whole.window_errors - whole.throttled;  // A quota is no fault.
    slot.last_success = std::max(slot.last_success, tick.last_success);
    slot.last_served_start = std::max(
        slot.last_served_start,
        tick.last_success -
            whole.service.Percentile(50).value_or(whole.service.max()));
    slot.last_failure = std::max(slot.last_failure, tick.last_failure);
    if (!whole.errors_by_code.empty())
      slot.cause = whole.errors_by_code.begin()->first;
  }
}

std::vector<SlowCall> PartialOutageFinder::Settle(Nanos through,
                                                  const Usual& usual) {
  // A call shows that it is slow only after a while.
  Nanos known = through == kNever ? kNever : through - 2 * SlowCall::kLeast;
  // One call that never returns must not keep a day's ticks in memory.
  constexpr Nanos kLongestAwaited = 600 * kSecond;
  awaited_from_ = through - kLongestAwaited;
  std::erase_if(inside_, [&](const SlowCall& call) {
    if (call.start < awaited_from_) SlotAt(call.start).slow.push_back(call);
    return call.start < awaited_from_;
  });
  for (const SlowCall& call : inside_) known = std::min(known, call.start);
  std::vector<SlowCall> stuck;
  for (; !slots_.empty(); slots_.erase(slots_.begin())) {
    auto& [tick, slot] = *slots_.begin();
    if (grid_.EndOf(tick) > known ||
        std::ranges::any_of(slot.slow, [&](const SlowCall& call) {
          return call.end >= through;
        }))
      break;
    const Spell calls = Count(tick, slot, usual, stuck);
    if (grid_.InsideWindow(tick)) Follow(calls);
    next_ = tick + 1;
  }
  if (through != kNever || !worst_) return stuck;
  // Under a light load, a few successes at the end may be luck.
  worst_->may_go_on =
      since_.served * worst_->hit() < kLuckyHits * worst_->calls();
  Close();
  return stuck;
}

// Calls that a freeze lets go end in any order, so the wait's end is left out.
bool PartialOutageFinder::IsOvertaken(const SlowCall& call, Nanos high) const {
  for (const auto& [tick, slot] : slots_) {
    if (slot.last_success > call.end - (call.end - call.start) / 4) break;
    if (slot.last_served_start > call.start + high) return true;
  }
  return false;
}

PartialOutageFinder::Spell PartialOutageFinder::Count(
    int64_t tick, Slot& slot, const Usual& usual,
    std::vector<SlowCall>& stuck) {
  Spell calls;
  for (const SlowCall& call : slot.slow) {
    const bool is_overtaken = IsOvertaken(call, usual.high);
    if (!is_overtaken) stuck.push_back(call);
    if (call.end - call.start < usual.held_from) continue;
    calls.start = std::min(calls.start, call.start);
    calls.hit_until = std::max(calls.hit_until, call.end);
    ++calls.held;
    calls.overtaken += is_overtaken ? 1 : 0;
    if (call.is_inside || !grid_.InsideWindow(grid_.TickAt(call.end))) continue;
    // It counts here, and not where it ended.
    Slot& last = SlotAt(call.end);
    --(call.failed ? last.failed : last.served);
    if (!call.failed) continue;
    ++calls.lost;
    calls.cause = last.cause;
  }
  late_ += calls.overtaken;
  calls.sent_until = grid_.EndOf(tick);
  calls.served = std::max<int64_t>(0, slot.served);
  if (slot.failed > 0) {
    calls.failed = slot.failed;
    calls.start = std::min(calls.start, grid_.EndOf(tick - 1));
    calls.hit_until = std::max(calls.hit_until, slot.last_failure);
    calls.cause = slot.cause;
  }
  return calls;
}

// A cumulative sum: trouble lasts for as long as its excess goes on rising.
void PartialOutageFinder::Follow(Spell tick) {
  all_.Add(tick);
  if (worst_) {
    Spell since = since_;
    since.Add(tick);
    if (since.Excess() > 0) {
      worst_->Add(since);
      worst_->well_from = kNever;
      since_ = {};
      return;
    }
    if (tick.served > 0)
      worst_->well_from = std::min(worst_->well_from, tick.sent_until);
    const bool is_over =
        -since.Excess() >= worst_->Excess() ||
        (-since.Excess() >= kTroubleOver &&
         since.sent_until - worst_->sent_until >= kShortestPartial);
    if (!is_over) {
      since_ = since;
      return;
    }
    Close();
  }
  streak_ = tick.hit() > 0 ? 0 : streak_ + tick.served;
  longest_streak_ = std::max(longest_streak_, streak_);
  if (tick.hit() == 0) return;
  tick.served = std::min(tick.served, ServedAmongFirst(tick));
  worst_ = tick;
}

// Most of a tick's successes may have come before its first hit, and under a
// heavy load every worker is stuck within that tick.
int64_t PartialOutageFinder::ServedAmongFirst(const Spell& tick) const {
  if (tick.held == 0) return tick.failed;
  int64_t served = 0;
  for (const auto& [index, slot] : slots_) {
    if (grid_.EndOf(index - 1) > tick.sent_until + SlowCall::kLeast) break;
    for (const SlowCall& call : slot.slow)
      served += std::ranges::count_if(call.served_before, [&](Nanos start) {
        return start >= tick.start && start < tick.sent_until;
      });
  }
  return served;
}

void PartialOutageFinder::Close() {
  constexpr size_t kMostSpells = 1000;
  Spell spell = *std::exchange(worst_, std::nullopt);
  const Spell since = std::exchange(since_, {});
  spell.failed_after = since.failed + since.lost;
  if (spell.overtaken + spell.failed < kFewestFailures) return;
  if (spells_.size() == kMostSpells)
    spells_.erase(std::ranges::min_element(spells_, {}, &Spell::Excess));
  spells_.push_back(spell);
}

double PartialOutageFinder::LateShare() const {
  return static_cast<double>(late_) / static_cast<double>(all_.calls() + 1);
}

// Against the rest of the window. Other outages may fill much of that, but a
// long streak without a hit shows how rare they are otherwise.
bool PartialOutageFinder::StandsOut(const Spell& spell, double hit,
                                    double calls) const {
  // With no rest to speak of, the source is simply like that.
  if (all_.sent_until - grid_.open() - (spell.sent_until - spell.start) <
      kShortestPartial)
    return false;
  const double usual = std::min(
      static_cast<double>(all_.hit() - spell.hit() + kFewestFailures) /
          static_cast<double>(all_.calls() - spell.calls() + kFewestFailures),
      kHitsInStreak / static_cast<double>(longest_streak_ + 1));
  return hit >= std::max(kLeastAffected, kOutageOfUsualShare * usual) * calls &&
         hit - usual * calls >= kLevelDeviations * std::sqrt(hit);
}

// Calls may go on waiting after new ones are served again.
Nanos PartialOutageFinder::EndOf(const Spell& spell) const {
  return spell.well_from == kNever
             ? spell.hit_until
             : std::min(spell.hit_until, spell.well_from + SlowCall::kLeast);
}

std::optional<Outage> PartialOutageFinder::OutageOf(const Spell& spell,
                                                    std::span<const Gap> gaps,
                                                    Nanos end) const {
  Outage outage;
  outage.began_earlier = spell.start <= grid_.open() && grid_.open() > 0;
  outage.at = spell.start - grid_.open();
  if (!gaps.empty()) outage.at = std::min(outage.at, gaps.front().outage.at);
  outage.length = std::min(EndOf(spell), end) - grid_.open() - outage.at;
  outage.recovery = spell.hit_until - grid_.open() - outage.at;
  const int64_t held = spell.HoldsOnlySome() ? spell.held : 0;
  int64_t hit =
      held + spell.failed;  // Outside the gaps of the source's making.
  Nanos total = 0;
  for (const Gap& gap : gaps) {
    outage.Join(gap.outage);
    // If hardly a call reached the source, the gap says nothing of it.
    if (held > 0 && 3 * gap.sent <= held) {
      outage.blocked += gap.outage.length;
    } else {
      total += gap.outage.length;
      hit -= std::min(hit, gap.outage.failed + (held > 0 ? gap.sent : 0));
    }
  }
  const auto hits = static_cast<double>(hit);
  const auto calls =
      static_cast<double>(hit + spell.served + spell.held - held);
  if (hit == 0 || outage.length <= 0 ||
      (2 * outage.blocked < outage.length &&
       (outage.length - total < kShortestPartial ||
        !StandsOut(spell, hits, calls))))
    return std::nullopt;
  const double spared =
      (1 - hits / calls) * (1 - ToSeconds(total) / ToSeconds(outage.length));
  outage.affected_share = std::min(0.99, std::round(100 * (1 - spared)) / 100);
  outage.delayed = std::max(outage.delayed, spell.held - spell.lost);
  outage.failed =
      std::max(outage.failed, spell.failed + spell.lost + spell.failed_after);
  if (outage.cause.empty()) outage.cause = spell.cause;
  outage.ongoing |=
      spell.may_go_on || grid_.open() + outage.end() > end - SlowCall::kLeast;
  if (outage.ongoing) outage.length = end - grid_.open() - outage.at;
  if (outage.ongoing || grid_.open() + outage.at + outage.recovery > end)
    outage.recovery = 0;
  return outage;
}

std::vector<Outage> PartialOutageFinder::Outages(std::span<const Gap> gaps,
                                                 Nanos end) const {
  std::vector<Outage> outages;
  const auto take_gaps_until = [&](Nanos time) {
    for (; !gaps.empty() && gaps.front().outage.end() <= time;
         gaps = gaps.subspan(1))
      outages.push_back(gaps.front().outage);
  };
  for (const Spell& spell : spells_) {
    take_gaps_until(spell.start - grid_.open());
    const size_t within = std::ranges::count_if(gaps, [&](const Gap& gap) {
      return gap.outage.at < EndOf(spell) - grid_.open();
    });
    if (const auto outage = OutageOf(spell, gaps.first(within), end)) {
      outages.push_back(*outage);
      gaps = gaps.subspan(within);
    }
  }
  take_gaps_until(kNever);
  return outages;
}

}  // namespace p11bench
