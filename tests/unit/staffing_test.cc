#include "src/run/staffing.h"

#include "src/config/command_line.h"
#include "tests/unit/support.h"

namespace p11bench {
namespace {

TEST(TimerSlack, IsNoneWhileSleepsAreFew) {
  EXPECT_EQ(TimerSlackFor({.concurrency = 1000}, 0), 0);
  EXPECT_EQ(TimerSlackFor({.concurrency = 10}, kMillisecond), 0);
  EXPECT_EQ(TimerSlackFor({.kind = LoadKind::kRate, .rate = 17'000}, 0), 0);
  EXPECT_EQ(
      TimerSlackFor(
          {.kind = LoadKind::kUsers, .concurrency = 2000, .think = kSecond},
          kMillisecond),
      0);
}

TEST(TimerSlack, IsAtMostAFiftiethOfASimulatedDelay) {
  for (const Load& load :
       {Load{.concurrency = 100},
        Load{.kind = LoadKind::kUsers, .concurrency = 100},
        Load{
            .kind = LoadKind::kUsers, .concurrency = 100'000, .think = kSecond},
        Load{.kind = LoadKind::kRate, .rate = 17'000}}) {
    EXPECT_EQ(TimerSlackFor(load, kMillisecond), 20 * kMicrosecond);
    EXPECT_LE(TimerSlackFor(load, kSecond), 100 * kMicrosecond);
  }
  EXPECT_EQ(TimerSlackFor({.kind = LoadKind::kRate, .rate = 50'000}, 0),
            40 * kMicrosecond);
}

TEST(CheckMemory, CountsTheRanksOfEachHost) {
  const CommandLine line = Must(ParseCommandLine(
      {"softhsm", "--algorithms=aes-gcm", "--operations=decrypt",
       "--payload=1MiB", "--concurrency=1,1000"}));
  const Plan plan = Must(BuildPlan({}, line.flags, line.sources));
  constexpr int64_t kEnoughForHalf = int64_t{600} << 20;
  const Client north{"north", 2, kEnoughForHalf};
  EXPECT_TRUE(Refused(CheckMemory(plan, {north}), "1000 workers, and 600 MiB"));
  EXPECT_TRUE(
      Refused(CheckMemory(plan, {north, north}), "1000 workers on north"));
  EXPECT_EQ(CheckMemory(plan, {north, {"south", 2, kEnoughForHalf}}),
            absl::OkStatus());
  EXPECT_TRUE(
      Refused(CheckMemory(plan, {north, {"south", 2, kEnoughForHalf / 2}}),
              "500 workers on south"));
}

TEST(CheckMemory, RanksOnOneHostShareItsCores) {
  const CommandLine line =
      Must(ParseCommandLine({"openssl", "--payload=1MiB",
                             "--algorithms=aes-gcm", "--concurrency=1000"}));
  const Plan plan = Must(BuildPlan({}, line.flags, line.sources));
  EXPECT_TRUE(
      Refused(CheckMemory(plan, std::vector<Client>(4, {"north", 16, 1})),
              "its 16 workers"));
}

}  // namespace
}  // namespace p11bench
