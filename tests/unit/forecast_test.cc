#include "src/schedule/forecast.h"

#include <string>
#include <vector>

#include "src/config/command_line.h"
#include "src/config/plan.h"
#include "src/run/time_budget.h"
#include "tests/unit/support.h"

namespace p11bench {
namespace {

class Forecasting : public testing::Test {
 protected:
  void Make(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(),
                     {"null", "--algorithms=aes-gcm", "--operations=encrypt",
                      "--key_bits=256"});
    const CommandLine line = Must(ParseCommandLine(arguments));
    plan_ = Must(BuildPlan({}, line.flags, line.sources));
  }

  double Seconds(double scale = 1) const {
    return ToSeconds(forecast_.LengthOf(plan_.groups, results_, scale));
  }
  double SecondsFor(const std::vector<std::string>& arguments) {
    Make(arguments);
    return Seconds();
  }
  const Sweep& sweep() const { return plan_.groups.front().front(); }
  Trial FirstTrial() const {
    return {.id = sweep().At(sweep().levels.front()),
            .patience = sweep().patience};
  }

  Plan plan_;
  Results results_;
  Forecast forecast_{{true}, 2};
};

constexpr double kSaturation = 1;  // Second, of a source that computes here.

TEST_F(Forecasting, CountsWindowsWarmUpsRampsAndRepetitions) {
  EXPECT_NEAR(SecondsFor({"--load=users", "--concurrency=1,2", "--duration=10s",
                          "--warmup=1s", "--ramp=2s", "--repetitions=3"}),
              2 * 3 * 15 + kSaturation, 1);
}

Pace Device(double request_seconds, double per_second) {
  return {request_seconds, per_second, /*computes_on_client=*/false};
}

TEST_F(Forecasting, CountsABurstThatOutlastsItsWindow) {
  Make({"--concurrency=1000", "--warmup=0"});
  EXPECT_LT(Seconds(), 0.3);
  forecast_.Learn(sweep(), Device(0.02, 200));
  EXPECT_NEAR(Seconds(), 5, 0.2);
  forecast_.Learn(sweep(), std::nullopt);
  EXPECT_EQ(Seconds(), 0);
}

TEST_F(Forecasting, LeavesOutALongBurstUnlessItWasNamed) {
  Make({});
  forecast_.Learn(sweep(), Device(0.1, 10));
  const auto too_long = [&](double size) {
    return forecast_.TooLongBurst(
        {.id = sweep().At(size), .patience = sweep().patience});
  };
  EXPECT_EQ(too_long(100), std::nullopt);
  EXPECT_EQ(too_long(500), 50);
  const double skipping = Seconds();
  Make({"--concurrency=1,10,50,100,500,1000"});
  EXPECT_EQ(too_long(500), std::nullopt);
  EXPECT_NEAR(Seconds() - skipping, 2 * 150, 5);  // Each with its warm-up.
}

TEST_F(Forecasting, CountsMakingKeys) {
  EXPECT_GT(SecondsFor({"--algorithms=rsa-pkcs1", "--operations=decrypt",
                        "--key_bits=4096", "--concurrency=1"}),
            1);
}

TEST_F(Forecasting, CountsASearchForEachLimit) {
  Make({"--search", "--slo=p90:100ms", "--duration=5s"});
  forecast_.Learn(sweep(), Device(0.01, 400));
  const double one = Seconds();
  EXPECT_GT(one, 6 + 1.4);  // A run, and the hold of its saturation.
  EXPECT_GT(
      SecondsFor({"--search", "--slo=p90:100ms,p90:200ms", "--duration=5s"}),
      one + 6);
}

TEST_F(Forecasting, KnowsThatRandomArrivalsTakeLongAndAHopelessLimitDoesNot) {
  Make({"--search", "--slo=p99:50ms", "--required_rate=380"});
  forecast_.Learn(sweep(), Device(0.01, 100));
  EXPECT_GT(Seconds(), 60);
  forecast_.Learn(sweep(), Device(0.1, 10));
  EXPECT_LT(Seconds(), 5);
}

TEST_F(Forecasting, LeavesOutWhatAResumedRunHas) {
  const double whole = SecondsFor({"--load=users", "--concurrency=1,2",
                                   "--duration=10s", "--repetitions=2"});
  Record done;
  done.id = FirstTrial().id;
  done.name = done.id.Name();
  results_.Add(done);
  EXPECT_NEAR(Seconds(), (whole - kSaturation) * 3 / 4 + kSaturation, 0.1);
}

TEST_F(Forecasting, ABudgetShortensWindowsNoMoreThanItMust) {
  Make({"--load=users", "--concurrency=1,2,3,4,5,6,7,8,9,10"});
  const double whole = Seconds();
  for (const double share : {0.9, 0.75, 0.6}) {
    TimeBudget budget(static_cast<Nanos>(share * whole * kSecond), 0);
    ASSERT_EQ(budget.Fit(forecast_, plan_.groups, results_, 0),
              absl::OkStatus());
    EXPECT_LT(Seconds(budget.scale()), 0.95 * share * whole);
    EXPECT_GT(Seconds(budget.scale()), 0.75 * share * whole);
  }
  TimeBudget ample(3600 * kSecond, 0);
  ASSERT_EQ(ample.Fit(forecast_, plan_.groups, results_, 0), absl::OkStatus());
  EXPECT_EQ(ample.scale(), 1);
}

TEST_F(Forecasting, ARunThatIsSlowerThanForecastShortensTheRest) {
  Make({"--load=users", "--concurrency=1,2,3,4,5,6,7,8,9,10"});
  TimeBudget budget(static_cast<Nanos>(1.5 * Seconds() * kSecond), 0);
  ASSERT_EQ(budget.Fit(forecast_, plan_.groups, results_, 0, /*pace=*/2),
            absl::OkStatus());
  EXPECT_LT(budget.scale(), 0.7);
}

TEST_F(Forecasting, ABudgetKeepsTheDurationThatAFlagGave) {
  Make({"--load=users", "--concurrency=1", "--duration=60s"});
  EXPECT_EQ(forecast_.Fitted(FirstTrial(), 0.1).id.load.duration, 60 * kSecond);
  EXPECT_TRUE(Refused(
      TimeBudget(30 * kSecond, 0).Fit(forecast_, plan_.groups, results_, 0),
      "cannot fit"));
}

TEST_F(Forecasting, AShortenedWindowStillHoldsEachUsersRequests) {
  Make({"--load=users", "--concurrency=1", "--think=400ms"});
  const Load load = forecast_.Fitted(FirstTrial(), 0.001).id.load;
  EXPECT_EQ(load.duration, 1600 * kMillisecond);
  EXPECT_GE(load.warmup, load.think);
}

TEST(TimeBudget, EndsInTimeToCleanUp) {
  const TimeBudget budget(100 * kSecond, kSecond);
  EXPECT_FALSE(budget.IsSpent(95 * kSecond));
  EXPECT_TRUE(budget.IsSpent(96 * kSecond));
  EXPECT_FALSE(TimeBudget(0, 0).IsSpent(kNever / 2));
}

}  // namespace
}  // namespace p11bench
