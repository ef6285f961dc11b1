// The schedules alone: when requests are due.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "src/engine/burst_schedule.h"
#include "src/engine/rate_schedule.h"
#include "src/engine/user_schedule.h"
#include "src/stats/statistics.h"

namespace p11bench {
namespace {

// Everything that is due while no request ever ends.
std::vector<Nanos> AllDue(auto schedule) {
  std::vector<Nanos> times;
  for (Nanos due = schedule.Take(); due != kNever; due = schedule.Take())
    times.push_back(due);
  return times;
}

std::vector<Nanos> Arrivals(const Load& load, Lane lane = {}) {
  return AllDue(RateSchedule(load, Phases(load, 0), lane, 7));
}

std::vector<Nanos> FirstRequests(const Load& load, Lane lane = {}) {
  return AllDue(UserSchedule(load, Phases(load, 0), lane));
}

std::vector<Nanos> OverLanes(auto due_times, const Load& load, int lanes) {
  std::vector<Nanos> all;
  for (int lane = 0; lane < lanes; ++lane) {
    for (const Nanos due : due_times(load, {lane, lanes})) all.push_back(due);
  }
  std::sort(all.begin(), all.end());
  return all;
}

int64_t DueInSecond(const std::vector<Nanos>& times, int second) {
  return std::count_if(times.begin(), times.end(),
                       [&](Nanos time) { return time / kSecond == second; });
}

Statistics GapsOf(const std::vector<Nanos>& times) {
  std::vector<double> gaps;
  for (size_t index = 1; index < times.size(); ++index)
    gaps.push_back(ToSeconds(times[index] - times[index - 1]));
  return StatisticsOf(gaps);
}

TEST(Handover, ARateGoesOnWithTheVeryNextRequest) {
  const Load load{.kind = LoadKind::kRate,
                  .rate = 333,
                  .ramp = kSecond,
                  .duration = kSecond};
  const std::vector<Nanos> all = Arrivals(load);
  for (const size_t sent : {0, 1, 100, 400}) {
    Phases phases(load, 0);
    phases.handed_over = all[sent];
    const std::vector<Nanos> rest =
        AllDue(RateSchedule(load, phases, Lane{}, 7));
    ASSERT_EQ(rest.size(), all.size() - sent - 1);
    EXPECT_NEAR(rest.front(), all[sent + 1], 2);
  }
}

TEST(Handover, UsersWaitFromTheLossSpreadOverTheirThinkTime) {
  const Load load{.kind = LoadKind::kUsers,
                  .concurrency = 4,
                  .think = 40,
                  .duration = 1000};
  Phases phases(load, 0);
  phases.handed_over = 500;
  EXPECT_EQ(AllDue(UserSchedule(load, phases, Lane{})),
            (std::vector<Nanos>{500, 510, 520, 530}));
}

TEST(RateSchedule, SpacesRequestsEvenlyFromItsPhase) {
  Load load{.kind = LoadKind::kRate, .rate = 4, .duration = kSecond};
  constexpr Nanos kEighth = kSecond / 8;
  EXPECT_EQ(Arrivals(load),
            (std::vector<Nanos>{0, 2 * kEighth, 4 * kEighth, 6 * kEighth}));
  load.phase = 0.5;
  EXPECT_EQ(Arrivals(load), (std::vector<Nanos>{kEighth, 3 * kEighth,
                                                5 * kEighth, 7 * kEighth}));
}

TEST(RateSchedule, RampsUpAndDownInStraightLines) {
  const std::vector<Nanos> times = Arrivals({.kind = LoadKind::kRate,
                                             .rate = 400,
                                             .ramp = 2 * kSecond,
                                             .warmup = kSecond,
                                             .duration = kSecond});
  EXPECT_TRUE(std::is_sorted(times.begin(), times.end()));
  int second = 0;
  for (const int expected : {100, 300, 400, 400, 300, 100, 0})
    EXPECT_NEAR(DueInSecond(times, second++), expected, 1);
}

TEST(RateSchedule, PoissonHasItsMeanAndVariance) {
  const Load load{.kind = LoadKind::kRate,
                  .rate = 1000,
                  .arrivals = Arrivals::kPoisson,
                  .duration = 40 * kSecond};
  const Statistics gaps = GapsOf(Arrivals(load));
  EXPECT_NEAR(gaps.mean, 1e-3, 2e-5);
  EXPECT_NEAR(gaps.stddev, 1e-3, 3e-5);
  // A lane's gap is four of the stream's.
  const Statistics lane = GapsOf(Arrivals(load, {1, 4}));
  EXPECT_NEAR(lane.mean, 4e-3, 8e-5);
  EXPECT_NEAR(lane.stddev, 2e-3, 8e-5);
}

TEST(Schedules, LanesAddUpToTheWhole) {
  const Load rate{.kind = LoadKind::kRate,
                  .rate = 250,
                  .ramp = kSecond,
                  .duration = kSecond};
  const Load users{
      .kind = LoadKind::kUsers, .concurrency = 10, .think = kSecond};
  for (const int lanes : {2, 3, 7, 16}) {
    EXPECT_EQ(OverLanes(Arrivals, rate, lanes), Arrivals(rate)) << lanes;
    EXPECT_EQ(OverLanes(FirstRequests, users, lanes), FirstRequests(users))
        << lanes;
  }
}

TEST(RateSchedule, DrainingGivesTheAgesThatTakingWould) {
  for (const Nanos ramp : {Nanos{0}, kSecond}) {
    const Load load{.kind = LoadKind::kRate,
                    .rate = 7001,
                    .ramp = ramp,
                    .duration = kSecond};
    const Phases phases(load, 0);
    Histogram taken;
    for (const Nanos due : Arrivals(load)) {
      if (due < phases.close) taken.Add(phases.close - due, 1);
    }
    Histogram drained;
    RateSchedule(load, phases, {}, 7).Drain(drained);
    EXPECT_EQ(drained.count(), taken.count());
    for (Nanos age = kMillisecond; age < 2 * kSecond; age *= 3)
      EXPECT_NEAR(drained.CountAbove(age), taken.CountAbove(age), 1) << age;
  }
}

// One at a time, these 3.6e12 requests would take hours.
TEST(RateSchedule, DrainsAnyBacklogInBoundedWork) {
  for (const bool poisson : {false, true}) {
    const Load load{
        .kind = LoadKind::kRate,
        .rate = kMaxRate,
        .arrivals = poisson ? Arrivals::kPoisson : Arrivals::kUniform,
        .duration = 3600 * kSecond};
    Histogram ages;
    for (int lane = 0; lane < 3; ++lane)
      RateSchedule(load, Phases(load, 0), {lane, 3}, 7).Drain(ages);
    EXPECT_NEAR(ages.count(), 3.6e12, 2e7);
    EXPECT_NEAR(ToSeconds(ages.Percentile(50).value_or(0)), 1800, 18);
  }
}

TEST(UserSchedule, UsersJoinAndLeaveEvenlyOverTheRamps) {
  const Load load{.kind = LoadKind::kUsers,
                  .concurrency = 40,
                  .ramp = 4 * kSecond,
                  .duration = kSecond};
  const Phases phases(load, 0);
  UserSchedule schedule(load, phases, {});
  // Each request takes 10 ms, so a user makes 100 a second.
  std::vector<Nanos> times;
  for (Nanos due = schedule.Peek(); due != kNever; due = schedule.Peek()) {
    ASSERT_EQ(schedule.Take(), due);
    times.push_back(due);
    schedule.Done(due + 10 * kMillisecond);
  }
  int second = 0;
  for (const int users : {5, 15, 25, 35, 40, 35, 25, 15, 5, 0})
    EXPECT_NEAR(DueInSecond(times, second++) / 100.0, users, 0.6);
}

TEST(BurstSchedule, AWindowIsNeverShorterThanTheClocksStep) {
  const Load exact{.iterations = 1};
  BurstSchedule one(exact, Phases(exact, 0));
  ASSERT_TRUE(one.Opens(0));
  EXPECT_FALSE(one.Done(0, 0));
  Measurement total;
  one.AddTo(total, /*clock_step=*/10);
  EXPECT_EQ(total.window, 10);

  const Load timed{.duration = 1};
  BurstSchedule several(timed, Phases(timed, 0));
  ASSERT_TRUE(several.Opens(0));
  EXPECT_TRUE(several.Done(10, 10));
  EXPECT_FALSE(several.Done(10, 20));
}

TEST(BurstSchedule, CountsWholeBurstsAfterTheWarmUp) {
  const Load load{.concurrency = 5, .warmup = 25, .duration = 100};
  BurstSchedule schedule(load, Phases(load, 0));
  int opened = 0;
  // Bursts of 10 ns, 10 ns apart: those from 40 to 150 count.
  for (Nanos now = 0;; now += 20) {
    opened += schedule.Opens(now) ? 1 : 0;
    if (!schedule.Done(now, now + 10)) break;
  }
  Measurement total;
  total.whole.latency.Add(10, 30);
  schedule.AddTo(total, /*clock_step=*/1);
  EXPECT_EQ(opened, 1);
  EXPECT_EQ(total.bursts, 6);
  EXPECT_EQ(total.window, 60);
  for (const int64_t served : total.served) EXPECT_EQ(served, 1);
}

TEST(BurstSchedule, SlicesShowWhenTheBurstsSlowed) {
  for (const int64_t iterations : {0, 3000}) {
    const Load load{
        .concurrency = 3, .duration = 40'000, .iterations = iterations};
    BurstSchedule schedule(load, Phases(load, 0));
    ASSERT_TRUE(schedule.Opens(0));
    // 2000 bursts of 10 ns, and then 1000 of 20 ns.
    Nanos now = 0;
    for (bool goes_on = true; goes_on;) {
      const Nanos due = std::exchange(now, now + (now < 20'000 ? 10 : 20));
      goes_on = schedule.Done(due, now);
    }
    Measurement total;
    total.whole.latency.Add(10, 9000);
    schedule.AddTo(total, /*clock_step=*/1);
    for (int slice = 0; slice < kSlices; ++slice)
      EXPECT_NEAR(total.served[slice], slice < kSlices / 2 ? 400 : 200, 30);
  }
}

}  // namespace
}  // namespace p11bench
