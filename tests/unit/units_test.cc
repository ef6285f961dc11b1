#include "src/model/units.h"

#include <random>

#include "tests/unit/support.h"

namespace p11bench {
namespace {

constexpr int64_t kGibibyte = 1 << 30;

TEST(Units, ReadsWhatPeopleType) {
  EXPECT_EQ(Must(ParseCount(" 1_000 ", 1, 1000)), 1000);
  EXPECT_EQ(Must(ParseSize("10 KB", kGibibyte)), 10'000);
  EXPECT_EQ(Must(ParseSize("1.5kib", kGibibyte)), 1536);
  EXPECT_EQ(Must(ParseSize("64\u00a0bytes", kGibibyte)), 64);
  EXPECT_EQ(Must(ParseDuration("0")), 0);
  EXPECT_EQ(Must(ParseDuration("500 \u00b5s")), 500 * kMicrosecond);
  EXPECT_EQ(Must(ParseDuration("1 min 30 seconds")), 90 * kSecond);
  EXPECT_EQ(Must(ParseRate("0.1/s")), 0.1);
  EXPECT_EQ(Must(ParseSlo("P90: 250 ms")), (Slo{90, 250 * kMillisecond}));
  EXPECT_EQ(Must(ParseSlo("p999:1s")), (Slo{99.9, kSecond}));
}

TEST(Units, RefusesWhatIsAmbiguousOrOutOfRange) {
  for (const char* text : {"", "0", "1001", "1.5", "010", "0x10", "nan", "ten"})
    EXPECT_TRUE(Refused(ParseCount(text, 1, 1000))) << text;
  for (const char* text : {"", "KB", "-1", "0.5", "2GiB", "1e99", "5 TB", "1k"})
    EXPECT_TRUE(Refused(ParseSize(text, kGibibyte))) << text;
  for (const char* text : {"", "250", "-1s", "25h", "inf", "1 day"})
    EXPECT_TRUE(Refused(ParseDuration(text))) << text;
  for (const char* text : {"", "0", "-5", "inf", "1e10", "5/min"})
    EXPECT_TRUE(Refused(ParseRate(text))) << text;
  for (const char* text :
       {"", "p90", "90:1s", "p0:1s", "p100:1s", "pnan:1s", "p90:0", "p90:250"})
    EXPECT_TRUE(Refused(ParseSlo(text))) << text;
}

TEST(Units, FormattedValuesParseBack) {
  std::mt19937_64 random(1);
  // Of every magnitude, and often round.
  const auto below = [&](int64_t limit) {
    const auto value = static_cast<int64_t>(random() % limit >> random() % 30);
    return random() % 2 == 0 ? value : value - value % 1000;
  };
  for (int round = 0; round < 2000; ++round) {
    const int64_t size = below(kGibibyte);
    ASSERT_EQ(Must(ParseSize(FormatSize(size), kGibibyte)), size);
    const Nanos time = below(86'400 * kSecond);
    ASSERT_EQ(Must(ParseDuration(FormatDuration(time))), time);
    const double rate = static_cast<double>(1 + below(kGibibyte)) / 777;
    ASSERT_EQ(Must(ParseRate(FormatNumber(rate))), rate);
    const Slo slo{1 + static_cast<double>(below(989'999)) / 1e4, time + 1};
    ASSERT_EQ(Must(ParseSlo(FormatSlo(slo))), slo);
  }
}

TEST(FormatRate, HasThreeSignificantDigits) {
  for (const auto& [rate, text] : {std::pair{0.0, "0/s"},
                                   {0.05071, "0.0507/s"},
                                   {5.0, "5.00/s"},
                                   {507.6, "508/s"},
                                   {999.6, "1000/s"},
                                   {2413.0, "2410/s"},
                                   {9996.0, "10.0k/s"},
                                   {5673707.0, "5.67M/s"}})
    EXPECT_EQ(FormatRate(rate), text);
}

}  // namespace
}  // namespace p11bench
