#include "src/runner/workers.h"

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

}  // namespace
}  // namespace p11bench
