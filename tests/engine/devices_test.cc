// A thousand seeded devices of awkward kinds, each searched and loaded through
// the real schedules, and held against what a far longer run shows.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <iostream>
#include <random>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "src/judge/limits.h"
#include "tests/engine/simulation.h"

namespace p11bench {
namespace {

constexpr int kDevicesOfAKind = 200;

enum Kind { kBimodal, kStalling, kSlowing, kCredit, kLongQueue };

struct Problem {
  Device device;
  Load load;
  Slo slo;
};

Problem RandomProblem(Kind kind, uint64_t seed) {
  std::mt19937_64 random(seed * 8 + kind);
  const auto between = [&](double low, double high) {
    return low * std::pow(high / low, std::uniform_real_distribution()(random));
  };
  const auto times = [&](Nanos time, double low, double high) {
    return static_cast<Nanos>(static_cast<double>(time) * between(low, high));
  };
  Problem problem;
  auto& [device, load, slo] = problem;
  device.engines = static_cast<int>(between(1, 9));
  device.service = times(device.engines * kSecond, 1.0 / 400, 1.0 / 50);
  device.exponential = random() % 4 == 0;
  slo = {std::array{50.0, 90.0, 90.0, 95.0, 99.0}[random() % 5],
         times(device.service, 8, 40)};
  load = {.kind = random() % 2 == 0 ? LoadKind::kUsers : LoadKind::kRate,
          .concurrency = 200,
          .rate = kMaxRate,
          .warmup = kSecond,
          .duration = 10 * kSecond};
  if (load.kind == LoadKind::kRate && random() % 3 == 0)
    load.arrivals = Arrivals::kPoisson;
  if (load.kind == LoadKind::kUsers) load.concurrency = kMaxConcurrency;
  if (kind == kBimodal) {
    // One in five has too many late answers for any load to meet the limit.
    const double allowed = 1 - slo.percentile / 100;
    device.late_share =
        allowed * (random() % 5 == 0 ? between(1.3, 1.9) : between(0.2, 0.75));
    device.late_by = times(slo.limit, 1.2, 3);
  } else if (kind == kStalling) {
    device.period = times(kSecond, 0.5, 5);
    device.frozen = times(device.period, 0.02, 0.2);
  } else if (kind == kSlowing) {
    device.slowdown = between(0.2, 1);
    device.slowing = times(kSecond, 2, 20);
    slo.limit *= 2;
  } else if (kind == kCredit) {
    device.credit_rate = device.Capacity();
    device.most_credit = device.credit_rate * between(0.2, 3);
    device.service = times(device.service, 0.2, 0.5);
  } else {
    slo.limit = times(kSecond, 4, 15);
  }
  // The rule counts the bucket that a limit falls in against it.
  slo.limit = Histogram::BucketOf(slo.limit).low;
  return problem;
}

// The truth, from ten minutes of load after the device has settled. It shares
// nothing with the engine or the judge.
bool TrulyMeets(const Problem& problem, double level) {
  constexpr Nanos kSettled = 60 * kSecond;
  constexpr Nanos kEnd = kSettled + 600 * kSecond;
  const bool users = problem.load.kind == LoadKind::kUsers;
  DeviceModel device(problem.device, 0);
  std::mt19937_64 random(0);
  EarliestFirst<Nanos> due;
  for (int user = 0; user < (users ? level : 1); ++user) due.push(0);
  int64_t requests = 0;
  int64_t slow = 0;
  Nanos least_late = kNever;
  while (due.top() < kEnd) {
    const Nanos start = due.top();
    due.pop();
    Nanos end = start;
    device.Call(end);
    requests += start >= kSettled ? 1 : 0;
    slow += start >= kSettled && end - start > problem.slo.limit ? 1 : 0;
    if (start >= kEnd - 100 * kSecond)
      least_late = std::min(least_late, end - start);
    const double gap =
        problem.load.poisson() ? std::exponential_distribution()(random) : 1;
    due.push(users ? end : start + static_cast<Nanos>(gap * kSecond / level));
  }
  // A rate that the device keeps up with finds its queue empty now and then.
  const Device& model = problem.device;
  if (!users &&
      least_late > 3 * model.service + static_cast<Nanos>(kSecond / level))
    return false;
  return static_cast<double>(slow) <=
         (1 - problem.slo.percentile / 100) * static_cast<double>(requests);
}

// Whether the true capacity is `level` or more, give or take a whole user.
bool Reaches(const Problem& problem, double level) {
  return TrulyMeets(problem, std::max(1.0, std::floor(level)));
}

std::string Describe(const Problem& problem, const Results& results) {
  const auto& [device, load, slo] = problem;
  std::string text = absl::StrFormat(
      "%s%s at p%g:%gs, %d engines%s, %.0f/s at most:", NameOf(load.kind),
      load.poisson() ? " (Poisson)" : "", slo.percentile, ToSeconds(slo.limit),
      device.engines, device.exponential ? " (varying)" : "",
      device.Capacity());
  for (const Record& record : results.records())
    absl::StrAppendFormat(&text, " %g%s/%s", record.id.load.level(),
                          record.search == SearchRole::kConfirm ? "!"
                          : IsPeakRun(record.search)            ? "u"
                                                                : "",
                          NameOf(Judge(EvidenceOf(record), slo)));
  return text;
}

class Devices : public testing::TestWithParam<Kind> {};

TEST_P(Devices, TheSearchIsRightOrSaysThatItMayNotBe) {
  int with_capacity = 0;
  int close = 0;
  int firm = 0;
  int high = 0;
  double seconds = 0;
  double every_attempt = 0;
  for (int seed = 0; seed < kDevicesOfAKind; ++seed) {
    const Problem problem = RandomProblem(GetParam(), seed);
    Sweep sweep = SweepOf(problem.load, problem.slo, /*search=*/true);
    sweep.patience.may_run_on = true;
    const Results results =
        SimulateSweep(sweep, problem.device, seed,
                      [&](const Trial& attempt, CombinedObservation& /*seen*/) {
                        every_attempt += ToSeconds(attempt.id.load.Length());
                      });
    const Capacity& found = results.capacities.at(0);
    SCOPED_TRACE(absl::StrCat("seed ", seed, " gave ", found.max_level, ", ",
                              Describe(problem, results)));
    for (const Record& record : results.records())
      seconds += (record.details.window + *record.details.warmup) / 1e6;

    if (found.met && !Reaches(problem, found.max_level / 1.05)) {
      ++high;
      EXPECT_TRUE(Reaches(problem, found.max_level / 1.1)) << "a false met";
    }
    if (!found.met &&
        !Reaches(problem, problem.load.kind == LoadKind::kUsers ? 1 : 10))
      continue;
    ++with_capacity;
    firm += found.certainty == Certainty::kFirm ? 1 : 0;
    const bool is_close =
        found.met && !Reaches(problem, std::floor(found.max_level / 0.9) + 1);
    close += is_close ? 1 : 0;
    EXPECT_TRUE(is_close || found.certainty == Certainty::kRough ||
                (!found.met && !(found.remarks.empty() && found.note.empty())))
        << "a low answer that is not flagged";
  }
  std::cout << absl::StrFormat(
      "%d have a capacity, %d found within 10%%, %d firm, %d over 5%% high; "
      "%.0f s a search, or %.0f s with every attempt\n",
      with_capacity, close, firm, high, seconds / kDevicesOfAKind,
      every_attempt / kDevicesOfAKind);
  // Simulated seconds, so no machine's speed is in them.
  EXPECT_LE(seconds / kDevicesOfAKind, GetParam() == kCredit ? 35 : 100);
  // Over the five kinds that is 95% or more. A device that stalls can hover at
  // the limit over a wide range of loads.
  EXPECT_GE(close, (GetParam() == kStalling ? 0.9 : 0.965) * with_capacity);
  EXPECT_LE(high, 0.02 * kDevicesOfAKind);
}

// With the default timing, and with three seconds that may not be lengthened.
TEST_P(Devices, NoLoadWellAboveTheCapacityIsMet) {
  int overloads = 0;
  for (int seed = 0; seed < kDevicesOfAKind; ++seed) {
    Problem problem = RandomProblem(GetParam(), seed);
    // One window cannot see what a device does only after it has closed.
    problem.device.slowing = std::min(problem.device.slowing, 2 * kSecond);
    problem.device.period = std::min(problem.device.period, 3 * kSecond);
    problem.device.frozen =
        std::min(problem.device.frozen, problem.device.period / 5);
    problem.device.most_credit =
        std::min(problem.device.most_credit, problem.device.credit_rate / 2);
    const double saturating =
        problem.device.Capacity() * (problem.load.kind == LoadKind::kUsers
                                         ? ToSeconds(problem.slo.limit)
                                         : 1);
    Load load =
        problem.load.AtLevel(std::ceil(saturating * (1.25 + seed % 4 * 0.5)));
    if (Reaches(problem, load.level() / 1.2)) continue;
    ++overloads;
    load.warmup = 600 * kMillisecond;
    load.duration = 3 * kSecond;
    for (const bool may_run_on : {false, true}) {
      Sweep sweep = SweepOf(load, problem.slo);
      sweep.patience.may_run_on = may_run_on;
      const Results results = SimulateSweep(sweep, problem.device, seed);
      EXPECT_FALSE(results.capacities.at(0).met)
          << "seed " << seed << ", " << Describe(problem, results);
    }
  }
  EXPECT_GT(overloads, kDevicesOfAKind / 2);
}

std::string KindName(const testing::TestParamInfo<Kind>& kind) {
  return std::array{"Bimodal", "Stalling", "Slowing", "Credit",
                    "LongQueue"}[kind.param];
}

INSTANTIATE_TEST_SUITE_P(Awkward, Devices,
                         testing::Values(kBimodal, kStalling, kSlowing, kCredit,
                                         kLongQueue),
                         KindName);

}  // namespace
}  // namespace p11bench
