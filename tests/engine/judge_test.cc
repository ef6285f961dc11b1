#include <gtest/gtest.h>

#include <cmath>
#include <fstream>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "src/judge/capacity.h"
#include "src/judge/ladder.h"
#include "src/judge/limits.h"

namespace p11bench {
namespace {

constexpr Slo kP90{90, 250 * kMillisecond};

Evidence Requests(int64_t fast, int64_t slow, int64_t errors = 0) {
  Evidence evidence;
  evidence.latency.Add(kMillisecond, fast);
  evidence.latency.Add(kSecond, slow);
  evidence.window_errors = errors;
  return evidence;
}

TEST(StrictRule, AllowsExactlyItsShareOfMisses) {
  EXPECT_EQ(Judge(Requests(90, 10), kP90), Verdict::kMet);
  EXPECT_EQ(Judge(Requests(89, 10), kP90), Verdict::kTooSlow);
  EXPECT_EQ(Judge(Requests(999, 1), {99.9, kP90.limit}), Verdict::kMet);
  EXPECT_EQ(Judge(Requests(1997, 2), {99.9, kP90.limit}), Verdict::kTooSlow);
}

TEST(StrictRule, FailuresAreMisses) {
  EXPECT_EQ(Judge(Requests(90, 5, 5), kP90), Verdict::kMet);
  EXPECT_EQ(Judge(Requests(90, 5, 6), kP90), Verdict::kErrors);
  EXPECT_EQ(Judge(Requests(0, 0, 1), kP90), Verdict::kErrors);
}

TEST(StrictRule, UnfinishedRequestsCountOnlyOnceOverdue) {
  Evidence evidence = Requests(90, 0);
  evidence.unfinished.Add(100 * kMillisecond, 1000);
  evidence.unfinished.Add(kSecond, 10);
  EXPECT_EQ(Judge(evidence, kP90), Verdict::kMet);
  evidence.unfinished.Add(kSecond, 1);
  EXPECT_EQ(Judge(evidence, kP90), Verdict::kTooSlow);
}

TEST(StrictRule, TheLimitsOwnBucketMissesUnlessTheMaximumIsWithin) {
  Evidence evidence;
  evidence.latency.Add(kP90.limit, 100);
  EXPECT_EQ(Judge(evidence, kP90), Verdict::kMet);
  evidence.latency.Add(kP90.limit + 1, 1);
  EXPECT_EQ(Judge(evidence, kP90), Verdict::kTooSlow);
}

TEST(StrictRule, NeedsSamplesAndAClientWithRoom) {
  EXPECT_EQ(Judge(Requests(9, 0), kP90), Verdict::kTooFewSamples);
  Evidence evidence = Requests(10, 0);
  EXPECT_EQ(Judge(evidence, kP90), Verdict::kMet);
  evidence.client_saturated = true;
  EXPECT_EQ(Judge(evidence, kP90), Verdict::kClientSaturated);
}

TEST(StrictRule, ALoadNeedsEveryRepetitionToPass) {
  EXPECT_EQ(JudgeLoad(1, {Requests(10, 0), Requests(10, 0)}, kP90).verdict,
            Verdict::kMet);
  EXPECT_EQ(JudgeLoad(1, {Requests(5, 5), Requests(999, 0)}, kP90).verdict,
            Verdict::kTooSlow);
  EXPECT_EQ(JudgeLoad(1, {}, kP90).verdict, Verdict::kTooFewSamples);
}

// Each fifth of the window holds one bunch, so the counts do not scatter.
TEST(WindowInterval, HoldsTheTruthWhenUsersFinishInBunches) {
  constexpr int kUsers = 24;
  constexpr Nanos kRound = 360 * kMillisecond;
  Measurement measurement;
  for (int slice = 3; slice < kSlices; slice += kSlices / 5)
    measurement.served[slice] = kUsers;
  Record row;
  row.id.load = {.kind = LoadKind::kUsers, .concurrency = kUsers};
  row.latency.mean = row.service.mean = ToMicros(kRound);
  row.details.requests = int64_t{5} * kUsers;
  row.details.latencies = {{kRound, kRound, row.details.requests}};
  row.details.steadiness = Steadiness::kSteady;
  const double truth = kUsers / ToSeconds(kRound);
  for (const double rounds : {4.6, 5.0, 5.4}) {
    row.items_per_second = truth * 5 / rounds;
    const Interval interval = WindowInterval(row, measurement);
    EXPECT_TRUE(interval.Holds(truth)) << rounds;
    EXPECT_LT(interval.high / interval.low, rounds == 5 ? 1.02 : 1.25);
  }
  // Under a cap, a low count may only mean that the users kept their pace.
  row.id.load.max_rate = truth;
  EXPECT_LT(WindowInterval(row, measurement).high, truth);
  row.items_per_second = truth * 5 / 4.6;
  EXPECT_TRUE(WindowInterval(row, measurement).Holds(truth));
}

TEST(StrictRule, CorrectsThePublishedXksAnswer) {
  std::ifstream file(PUBLISHED_DATA "/xks-p90.csv");
  std::vector<JudgedLoad> loads;
  for (std::string line; std::getline(file, line);) {
    const std::vector<std::string> cells = absl::StrSplit(line, ',');
    if (cells[0] != "onprem-hsm-stc-16cpu") continue;
    Evidence evidence;
    evidence.latency.Add(std::llround(std::stod(cells[3]) * kMillisecond), 100);
    evidence.items_per_second = std::stod(cells[2]);
    loads.push_back(JudgeLoad(std::stod(cells[1]), {evidence}, kP90));
  }
  const Capacity capacity = BestOf(loads, LoadKind::kUsers);
  EXPECT_TRUE(capacity.met);
  EXPECT_DOUBLE_EQ(capacity.items_per_second, 876.075);  // Not 899.7.
  EXPECT_EQ(capacity.max_level, 120);
  EXPECT_EQ(capacity.limited_by, LimitedBy::kLatency);
}

TEST(BestOf, TheBestRateNeedNotBeAtTheLargestLoad) {
  const Capacity capacity = BestOf({{20, Verdict::kMet, true, false, 90},
                                    {10, Verdict::kMet, true, false, 100},
                                    {30, Verdict::kTooSlow, true, false, 200}},
                                   LoadKind::kUsers);
  EXPECT_EQ(capacity.items_per_second, 100);
  EXPECT_EQ(capacity.max_level, 20);
}

TEST(BestOf, SaysWhatStoppedTheNextLoad) {
  const auto limit = [](JudgedLoad next, bool cpu_bound = false) {
    next.level = 2;
    return BestOf(
               {{.level = 1, .service_us = 100, .cpu_bound = cpu_bound}, next},
               LoadKind::kUsers)
        .limited_by;
  };
  using enum Verdict;
  EXPECT_EQ(limit({.verdict = kMet}), LimitedBy::kLoadLimit);
  EXPECT_EQ(limit({.verdict = kMet, .cpu_bound = true}), LimitedBy::kCpu);
  EXPECT_EQ(limit({.verdict = kTooSlow}), LimitedBy::kLatency);
  EXPECT_EQ(limit({.verdict = kTooSlow, .cpu_bound = true}), LimitedBy::kCpu);
  EXPECT_EQ(limit({.verdict = kErrors}, true), LimitedBy::kErrors);
  EXPECT_EQ(limit({.verdict = kClientSaturated}), LimitedBy::kClient);
  EXPECT_EQ(limit({.verdict = kClientSaturated}, true), LimitedBy::kCpu);
  EXPECT_EQ(
      limit({.verdict = kTooSlow, .service_us = 100, .workers_full = true}),
      LimitedBy::kLoadLimit);
  EXPECT_EQ(
      limit({.verdict = kTooSlow, .service_us = 300, .workers_full = true}),
      LimitedBy::kLatency);
}

TEST(BestOf, TooFewSamplesGiveANoteAndNoAnswer) {
  const Capacity capacity =
      BestOf({{1, Verdict::kTooFewSamples, true, false, 5}}, LoadKind::kUsers);
  EXPECT_FALSE(capacity.met);
  EXPECT_EQ(capacity.remarks, std::vector{Remark::kTooFewRequests});
}

}  // namespace
}  // namespace p11bench
