// Five hundred seeded devices, whose answers are read word for word against
// what far longer runs show.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <iostream>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "re2/re2.h"
#include "src/judge/judge.h"
#include "tests/engine/simulation.h"

namespace p11bench {
namespace {

enum class Quirk {
  kNone,
  kSerialStage,
  kPool,
  kQuota,
  kRandom,
  kLate,
  kCollapse
};
constexpr std::array kQuirkNames = {"Plain",  "SerialStage", "Pool",    "Quota",
                                    "Random", "Late",        "Collapse"};
constexpr int kDevicesOfAQuirk = 72;

Device DeviceWith(Quirk quirk, uint64_t seed) {
  std::mt19937_64 random(seed * 8 + static_cast<int>(quirk));
  const auto between = [&](double low, double high) {
    return low * std::pow(high / low, std::uniform_real_distribution()(random));
  };
  Device device;
  device.engines = static_cast<int>(between(1, 65));
  const double most = between(40, 4000);
  device.service = FromSeconds(device.engines / most);
  device.round_trip = FromSeconds(between(1e-4, 0.1));
  const double in_service =
      most * ToSeconds(device.service + device.round_trip);
  switch (quirk) {
    case Quirk::kSerialStage:
      device.serial_stage = FromSeconds(between(0.5, 4) / most);
      break;
    case Quirk::kPool:
      device.pool = static_cast<int>(between(1, 2 * in_service + 1));
      break;
    case Quirk::kQuota:
      device.credit_rate = most * between(0.1, 0.5);
      device.most_credit = std::max(2.0, device.credit_rate * between(0.2, 1));
      break;
    case Quirk::kRandom:
      device.exponential = true;
      break;
    case Quirk::kLate:
      device.late_share = between(0.002, 0.02);
      device.late_by = FromSeconds(between(0.05, 0.3));
      break;
    case Quirk::kCollapse:
      device.collapses_above = static_cast<int>(in_service * between(1, 3)) + 1;
      device.collapse = between(0.3, 2) / device.collapses_above;
      break;
    default:
      break;
  }
  return device;
}

// What so many users get once the device has settled. It shares nothing with
// the engine or the judge.
double Sustained(const Device& device, int users, int processes = 1) {
  const bool is_random = device.exponential || device.late_share > 0;
  const int settling = 10 * users + static_cast<int>(20 * device.most_credit);
  const int rounds = (is_random ? 200'000 : 10'000) / users + 1;
  DeviceModel model(device, 0);
  if (processes > 1) model.AddProcess();
  EarliestFirst<Nanos> due;
  for (int user = 0; user < users; ++user) due.push(0);
  double waited = 0;
  for (int call = -settling; call < rounds * users; ++call) {
    Nanos time = due.top();
    model.Call(time);
    if (call >= 0) waited += ToSeconds(time - due.top());
    due.pop();
    due.push(time);
  }
  return static_cast<double>(users) * users * rounds / waited;
}

double PeakOf(const Device& device, int processes) {
  if (device.collapse == 0) return Sustained(device, 2000, processes);
  double peak = 0;
  for (int users = device.collapses_above; users <= 2 * device.collapses_above;
       users += 1 + users / 20)
    peak = std::max(peak, Sustained(device, users, processes));
  return peak;
}

struct Truth {
  explicit Truth(const Device& device)
      : model(device),
        peak(PeakOf(device, 1)),
        process_gain(PeakOf(device, 2) / peak) {}

  Device model;
  double peak;  // From one process.
  double process_gain;
};

double NumberIn(const std::string& text) {
  return std::stod(absl::StrReplaceAll(text, {{",", ""}}));
}

// A figure is true if it is this near, which leaves room for its rounding.
constexpr double kSlack = 1.05;

bool FigureIsTrue(const std::string& figure, const Truth& truth) {
  std::string low;
  std::string high;
  if (RE2::FullMatch(figure, R"(at least ([\d,.]+))", &low))
    return NumberIn(low) <= 1.01 * truth.peak;
  if (!RE2::FullMatch(figure, R"(([\d,.]+) to ([\d,.]+))", &low, &high))
    low = high = figure;
  return NumberIn(low) <= kSlack * truth.peak &&
         truth.peak <= kSlack * NumberIn(high);
}

// Whether one sentence about source a, or about b against a, is true. One that
// is not known here counts as false.
bool IsTrue(const std::string& sentence, const std::string& source,
            const std::vector<Truth>& truths) {
  const std::string figure = R"(((?:at least )?[\d,.]+(?: to [\d,.]+)?))";
  const Truth& own = truths[source[0] - 'a'];
  const double ratio = truths.back().peak / truths.front().peak;
  std::string first;
  std::string second;
  std::string third;
  std::string direction;
  const auto says = [&](const std::string& pattern, auto*... parts) {
    return RE2::FullMatch(sentence, pattern, parts...);
  };
  if (says(".*sustains " + figure +
               R"( requests? a second(?:, from ([\d,]+) threads?)?)",
           &first, &second))
    return FigureIsTrue(first, own) &&
           (second.empty() ||
            Sustained(own.model, static_cast<int>(NumberIn(second))) >=
                0.85 * own.peak);
  if (says(".*, it is " + figure + " requests? a second against " + figure,
           &first, &second))
    return FigureIsTrue(first, truths[1]) && FigureIsTrue(second, truths[0]);
  if (says(
          R"(b is (at least |up to )?([\d.]+(?: to [\d.]+)?)(%| times) (faster|slower) than a)",
          &first, &second, &third, &direction)) {
    const auto factor = [&](const std::string& number) {
      return third == "%" ? 1 + std::stod(number) / 100 : std::stod(number);
    };
    const double found = direction == "faster" ? ratio : 1 / ratio;
    return (first == "up to " || factor(second) <= kSlack * found) &&
           (first == "at least " ||
            found <= kSlack * factor(second.substr(second.rfind(' ') + 1)));
  }
  if (says(R"(Any difference is within (\d+)%)", &first))
    return std::max(ratio, 1 / ratio) <= kSlack + std::stod(first) / 100;
  if (says(R"(It would need at least ([\d,]+) threads? to match (.))", &first,
           &second)) {
    const Truth& rival = truths[second[0] - 'a'];
    const Truth& other = truths['b' - second[0]];
    return Sustained(other.model,
                     std::max(1, static_cast<int>(0.7 * NumberIn(first)))) <
           rival.peak;
  }
  if (says(
          R"(It would need at least ([\d,]+) threads? to serve twice as many)"))
    return true;
  if (says(
          ". is limited by its library in each process, and not by the device"))
    return own.process_gain > 1.03;
  // These claim nothing, or only give what one row measured.
  return says(
      "It is not known which .*|The comparison is of .*|No clear difference .*|"
      "At .* users, .*|It says nothing of .*|. was not shown to be full; "
      ".*|Spread the load .*|"
      "To measure the device itself.*|.*the same threads got .*|.*[Aa] single "
      "request took .*|"
      "Too little was measured .*|For .*, it is .* against .*");
}

void ExpectTrueAnswers(const Results& results,
                       const std::vector<Truth>& truths) {
  const bool is_of_one_load = results.peaks.back().ratio &&
                              results.peaks.back().ratio->is_of_one_load();
  ASSERT_FALSE(results.answers.empty());
  for (const Answer& answer : results.answers) {
    std::vector<std::string> texts = answer.details;
    texts.push_back(answer.text);
    for (const std::string& text : texts) {
      re2::StringPiece rest(text);
      for (std::string sentence;
           RE2::Consume(&rest, R"((.+?)\.(?: |$))", &sentence);) {
        if (is_of_one_load && answer.kind == Answer::Kind::kSpeed &&
            !RE2::PartialMatch(sentence, "^b is|sustains"))
          continue;
        EXPECT_TRUE(IsTrue(sentence, answer.source, truths))
            << sentence << "; a sustains " << truths.front().peak << ", b "
            << truths.back().peak;
      }
    }
  }
}

Sweep UsersUpTo(double heaviest) {
  Sweep sweep = SweepOf({.kind = LoadKind::kUsers,
                         .warmup = 600 * kMillisecond,
                         .duration = 3 * kSecond},
                        {});
  sweep.slos.clear();
  sweep.levels = {1, heaviest};
  sweep.patience.may_run_on = true;
  return sweep;
}

// As the default run has them.
Sweep Bursts() {
  Sweep sweep = UsersUpTo(1000);
  sweep.base.load = {.warmup = 20 * kMillisecond,
                     .duration = 100 * kMillisecond};
  sweep.levels = {1, 10, 50, 100, 500, 1000};
  return sweep;
}

std::string Loads(const Results& results) {
  std::string text;
  for (const Record& row : results.records())
    absl::StrAppendFormat(&text, " %s:%g/%s=%.4g(%.1fs)", row.id.source,
                          row.id.load.level(), NameOf(row.search),
                          row.items_per_second, row.details.window / 1e6);
  return text;
}

void ExpectPeaks(Quirk quirk, const Sweep& sweep) {
  int within = 0;
  int filled = 0;
  int fewest = 0;  // Two thirds of its threads would not do.
  int rightly_limited = 0;
  int held = 0;
  double seconds = 0;
  for (int seed = 0; seed < kDevicesOfAQuirk; ++seed) {
    const Truth truth(DeviceWith(quirk, seed));
    const Results results = SimulateRun(sweep, {truth.model}, seed);
    SCOPED_TRACE(absl::StrCat("seed ", seed, ", truly ", truth.peak, ":",
                              Loads(results)));
    ExpectTrueAnswers(results, {truth});
    const Saturation& found = results.peaks.at(0).saturation;
    const bool is_near =
        std::abs(found.items_per_second / truth.peak - 1) <= 0.03;
    within += is_near ? 1 : 0;
    const bool is_exact = found.limited_by != LimitedBy::kLoadLimit;
    filled += is_exact ? 1 : 0;
    const auto two_thirds = static_cast<int>(found.threads_needed * 2 / 3);
    fewest += two_thirds <= 1 ||
                      Sustained(truth.model, two_thirds) < 0.97 * truth.peak
                  ? 1
                  : 0;
    held +=
        is_exact && found.interval && found.interval->Holds(truth.peak) ? 1 : 0;
    // A second process that gains a few percent may be told either way.
    rightly_limited += found.limited_by == LimitedBy::kProcess
                           ? truth.process_gain > 1.03
                       : found.limited_by == LimitedBy::kDevice
                           ? truth.process_gain < 1.15
                           : Sustained(truth.model, 600) < 0.98 * truth.peak;
    for (const Record& row : results.records())
      seconds += IsPeakRun(row.search)
                     ? (row.details.window + *row.details.warmup) / 1e6
                     : 0;
  }
  std::cout << absl::StrFormat(
      "of %d: %d within 3%%, %d rightly limited, %d of %d intervals hold, "
      "%d with few threads; %.1f s each\n",
      kDevicesOfAQuirk, within, rightly_limited, held, filled, fewest,
      seconds / kDevicesOfAQuirk);
  // Over the seven kinds that is 96%. A slow random device has too few requests
  // for more, and its answer gives a range.
  EXPECT_GE(within, (quirk == Quirk::kRandom ? 0.9 : 0.97) * kDevicesOfAQuirk);
  EXPECT_GE(rightly_limited, 0.98 * kDevicesOfAQuirk);
  EXPECT_GE(held, 0.9 * filled);
  EXPECT_GE(fewest, 0.9 * kDevicesOfAQuirk);
}

class Saturating : public testing::TestWithParam<Quirk> {};

TEST_P(Saturating, FindsThePeakAndWhatLimitsIt) {
  ExpectPeaks(GetParam(), UsersUpTo(1000));
}

TEST_P(Saturating, FindsThePeakAfterBursts) {
  ExpectPeaks(GetParam(), Bursts());
}

// The second is the first from further away, or else another of its kind. The
// heaviest load is often too light for one of them.
TEST_P(Saturating, ComparesTwoDevicesTruly) {
  int intervals = 0;
  int held = 0;
  for (int seed = 0; seed < kDevicesOfAQuirk; ++seed) {
    std::vector<Device> devices = {DeviceWith(GetParam(), seed),
                                   DeviceWith(GetParam(), seed + seed % 2)};
    if (GetParam() != Quirk::kCollapse)
      devices[1].round_trip += (seed % 3) * 10 * kMillisecond;
    const std::vector<Truth> truths(devices.begin(), devices.end());
    const Results results =
        SimulateRun(UsersUpTo(seed % 4 < 2 ? 1000 : 50), devices, seed);
    SCOPED_TRACE(absl::StrCat("seed ", seed, ":", Loads(results)));
    ExpectTrueAnswers(results, truths);
    const Ratio& ratio = results.peaks.at(1).ratio.value();
    if (ratio.is_at_least || ratio.is_at_most) continue;
    ++intervals;
    held +=
        ratio.interval.value().Holds(truths[1].peak / truths[0].peak) ? 1 : 0;
  }
  std::cout << held << " of " << intervals << " intervals hold\n";
  EXPECT_GE(held, 0.9 * intervals);
}

// Offered as it is, evenly or at random; by users; and by a search.
TEST_P(Saturating, NeverMeetsARateThatIsNotSustained) {
  int met_below = 0;
  for (int seed = 0; seed < kDevicesOfAQuirk; ++seed) {
    const Truth truth(DeviceWith(GetParam(), seed));
    const auto verdict = [&](double share) {
      const bool search = seed % 4 == 3;
      const double required = std::ceil(share * truth.peak);
      Load load{
          .kind = seed % 4 == 2 ? LoadKind::kUsers : LoadKind::kRate,
          .concurrency = seed % 4 == 2
                             ? std::min(1000, truth.model.collapses_above)
                             : 1000,
          .rate = search ? kMaxRate : required,
          .arrivals = seed % 2 == 1 ? Arrivals::kPoisson : Arrivals::kUniform,
          .warmup = 600 * kMillisecond,
          .duration = (search ? 10 : 3) * kSecond};
      Sweep sweep =
          SweepOf(load, {90, (seed % 4 == 2 ? 300 : 5) * kSecond}, search);
      sweep.goals.required_rate = required;
      sweep.patience.may_run_on = true;
      const Results results = SimulateRun(sweep, {truth.model}, seed);
      const bool is_met =
          !results.capacities.empty() &&
          results.capacities[0].required_rate_verdict == RateVerdict::kMet;
      EXPECT_EQ(is_met, results.answers.back().text.starts_with(
                            "a carries the required"));
      EXPECT_TRUE(!is_met || share < 1) << "seed " << seed << ", truly "
                                        << truth.peak << ":" << Loads(results);
      return is_met;
    };
    verdict(seed % 8 < 4 ? 1.05 : 1.2);
    met_below += seed % 3 == 0 && verdict(0.6) ? 1 : 0;
  }
  std::cout << met_below << " of 24 carry 60% of their peak\n";
  EXPECT_GE(met_below, 0.8 * kDevicesOfAQuirk / 3);
}

INSTANTIATE_TEST_SUITE_P(Seeded, Saturating,
                         testing::Values(Quirk::kNone, Quirk::kSerialStage,
                                         Quirk::kPool, Quirk::kQuota,
                                         Quirk::kRandom, Quirk::kLate,
                                         Quirk::kCollapse),
                         [](const testing::TestParamInfo<Quirk>& quirk) {
                           return kQuirkNames.at(
                               static_cast<size_t>(quirk.param));
                         });

TEST(Libraries, AreNotBlamedOnABriefTrialAlone) {
  const Results whole =
      SimulateRun(UsersUpTo(100), {{.engines = 8, .pool = 2}}, 1);
  ASSERT_EQ(whole.peaks.at(0).saturation.limited_by, LimitedBy::kProcess);
  Results cut;
  cut.context = whole.context;
  for (const Record& row : whole.records()) {
    if (row.search != SearchRole::kTwoProcesses || row.details.repetition == 0)
      cut.Add(row);
  }
  JudgeResults(cut);
  EXPECT_EQ(cut.peaks.at(0).saturation.limited_by, LimitedBy::kDevice);
  EXPECT_TRUE(cut.peaks.at(0).saturation.may_be_library);
}

Sweep PoissonSweep(const Slo& slo) {
  Sweep sweep = SweepOf({.kind = LoadKind::kRate,
                         .concurrency = 1000,
                         .rate = kMaxRate,
                         .arrivals = Arrivals::kPoisson,
                         .warmup = kSecond,
                         .duration = 10 * kSecond},
                        slo, /*search=*/true);
  sweep.patience.may_run_on = true;
  return sweep;
}

Capacity PoissonSearch(const Device& device, const Slo& slo, double required,
                       uint64_t seed) {
  Sweep sweep = PoissonSweep(slo);
  sweep.goals.required_rate = required;
  const Results results = SimulateRun(sweep, {device}, seed);
  return results.capacities.at(0);
}

// One such engine keeps p99 within 50 ms up to about 57 a second.
TEST(Fleets, AreSizedForIndependentArrivals) {
  for (uint64_t seed = 0; seed < 10; ++seed) {
    const Capacity found = PoissonSearch({.service = 10 * kMillisecond},
                                         {99, 50 * kMillisecond}, 380, seed);
    EXPECT_GE(found.units_needed, 7);
    EXPECT_LE(found.units_needed, 8);
  }
}

TEST(Fleets, ALimitThatOneRequestMissesIsGivenUpAtOnce) {
  const Sweep sweep = PoissonSweep({99, 50 * kMillisecond});
  double seconds = 0;
  const Results results =
      SimulateSweep(sweep, {.service = 130 * kMillisecond}, 1,
                    [&](const Trial& attempt, CombinedObservation& /*seen*/) {
                      seconds += ToSeconds(attempt.id.load.Length());
                    });
  EXPECT_FALSE(results.capacities.at(0).met);
  EXPECT_EQ(results.capacities.at(0).items_per_second_high, 0);
  EXPECT_LT(seconds, 8);
}

TEST(Fleets, ASearchThatEndsAtThePeakBlamesNoLatency) {
  Sweep sweep = PoissonSweep({50, 3 * kSecond});
  sweep.base.load.arrivals = Arrivals::kUniform;
  sweep.base.load.duration = 6 * kSecond;
  sweep.patience.may_run_on = false;
  const Results results =
      SimulateRun(sweep, {{.service = 1050 * kMillisecond}}, 1);
  SCOPED_TRACE(Loads(results));
  const Capacity& found = results.capacities.at(0);
  EXPECT_NEAR(found.max_level, 0.92, 0.04);
  EXPECT_EQ(found.limited_by, LimitedBy::kThroughput);
  EXPECT_EQ(found.note, "");
}

// Three users wait 300 ms, and four 400 ms.
TEST(Fleets, OneMoreUserWhoseRequestsAllMissBoundsTheAnswer) {
  const Sweep sweep = SweepOf({.kind = LoadKind::kUsers,
                               .concurrency = 1000,
                               .warmup = kSecond,
                               .duration = 10 * kSecond},
                              {50, 350 * kMillisecond}, /*search=*/true);
  const Results results =
      SimulateRun(sweep, {{.service = 100 * kMillisecond}}, 1);
  SCOPED_TRACE(Loads(results));
  EXPECT_EQ(results.capacities.at(0).max_level, 3);
  EXPECT_EQ(results.capacities.at(0).certainty, Certainty::kFirm);
}

// This one keeps p90 within 3 s up to about 0.77 a second.
TEST(Fleets, ASearchGoesBelowOneRequestASecond) {
  for (uint64_t seed = 0; seed < 10; ++seed) {
    const Capacity found = PoissonSearch(
        {.service = 850 * kMillisecond, .round_trip = 2 * kMillisecond},
        {90, 3 * kSecond}, 1, seed);
    // Two minutes hold so few requests that only a clear pass counts.
    EXPECT_NEAR(found.max_level, 0.77, 0.15);
    EXPECT_EQ(found.certainty, Certainty::kRough);
    EXPECT_EQ(found.required_rate_verdict, RateVerdict::kNotMet);
  }
}

}  // namespace
}  // namespace p11bench
