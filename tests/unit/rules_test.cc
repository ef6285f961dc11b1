// The rules of capacities, ratios and their words, on the cases at their edges
// in tests/data/rule_cases.json.

#include <algorithm>
#include <cmath>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "re2/re2.h"
#include "src/base/files.h"
#include "src/base/json.h"
#include "src/judge/capacity.h"
#include "src/judge/judge.h"
#include "src/model/units.h"
#include "src/output/json/reader.h"
#include "src/output/json/results.h"
#include "src/output/text/capacity.h"
#include "src/output/text/words.h"
#include "tests/unit/support.h"

namespace p11bench {
namespace {

Json Cases() {
  return Parse(Must(ReadFile(TEST_DATA "/rule_cases.json", 1 << 20)));
}

Results ResultsOf(const Json& changed_rows) {
  Json file = Parse(
      R"({"context": {"p11bench_schema": 1, "complete": true, "sources": []}})");
  std::set<std::string> sources;
  for (const Json& changes : changed_rows) {
    Json& row = file["benchmarks"].emplace_back(Cases()["row"]);
    row.update(changes);
    row.erase("run_name");
    if (sources.insert(row["source"].get<std::string>()).second)
      file["context"]["sources"].push_back(
          {{"name", row["source"]}, {"kind", row["source"]}});
  }
  return Must(ParseResults(Dump(file)));
}

TEST(Rules, Capacities) {
  const Json cases = Cases()["capacities"];
  ASSERT_FALSE(cases.empty());
  for (const Json& each : cases) {
    SCOPED_TRACE(Dump(each["why"]));
    Results results = ResultsOf(each["rows"]);
    Sweep sweep;
    sweep.base = results.records().front().id;
    sweep.slos = {Must(ParseSlo(each["slo"].get<std::string>()))};
    sweep.goals.required_rate = each.value("required_rate", 1.0);
    sweep.goals.headroom = each.value("headroom", 0.0);
    sweep.goals.spares = each.value("spares", 0);
    std::set<double> levels;
    for (const Record& record : results.records())
      levels.insert(record.id.load.level());
    for (const double level : each.value("failed", Json::array())) {
      levels.insert(level);
      results.AddFailed({sweep.At(level).Name(), sweep.At(level), "hung"});
    }
    sweep.levels.assign(levels.begin(), levels.end());

    results.capacities = CapacitiesOf(sweep, results);
    JudgeResults(results);
    const Capacity& capacity = results.capacities.at(0);
    Json verdicts;
    for (const Capacity::LoadVerdict& load : capacity.loads)
      verdicts.push_back(NameOf(load.verdict));
    EXPECT_EQ(verdicts, each["verdicts"]);
    EXPECT_EQ(capacity.met ? Json(capacity.items_per_second) : Json(),
              each["best"]);
    EXPECT_EQ(NameOf(capacity.limited_by), each["limited_by"]);
    if (each.contains("required_rate")) {
      EXPECT_EQ(NameOf(capacity.required_rate_verdict.value()),
                each["required_rate_verdict"]);
    }
    EXPECT_EQ(capacity.failed_part,
              each.value("failed_part", Json("")).is_null()
                  ? ""
                  : each.value("failed_part", ""));
    if (each.contains("sizing")) {
      EXPECT_EQ(capacity.units_needed ? Json(*capacity.units_needed) : Json(),
                each["units_needed"]);
      std::string sizing = each["sizing"];
      if (const size_t at = sizing.find("This assumes"); at != sizing.npos)
        sizing.insert(at,
                      "That assumes a fixed pool of callers who each wait for "
                      "their answer; independent arrivals may need more units "
                      "(--load=rate --arrivals=poisson). ");
      EXPECT_EQ(SizingText(capacity), sizing);
    }
  }
}

TEST(Rules, Ratios) {
  const Json cases = Cases()["ratios"];
  ASSERT_FALSE(cases.empty());
  for (const Json& each : cases) {
    Results results = ResultsOf(each["rows"]);
    JudgeResults(results);
    const Ratio ratio = results.peaks.back().ratio.value();
    EXPECT_EQ(ratio.value ? Json(*ratio.value) : Json(NameOf(ratio.withheld)),
              each["ratio"])
        << each["why"];
  }
}

Estimate EstimateOf(const Json& figures) {
  Estimate estimate{figures[0].get<double>()};
  if (figures.size() > 1)
    estimate.interval = {figures[1].get<double>(), figures[2].get<double>()};
  return estimate;
}

TEST(Rules, Words) {
  const Json cases = Cases();
  ASSERT_FALSE(cases["speeds"].empty() || cases["added_times"].empty());
  for (const Json& each : cases["speeds"])
    EXPECT_EQ(SpeedText(EstimateOf(each["ratio"])), each["words"]);
  for (const Json& each : cases["added_times"])
    EXPECT_EQ(AddedTimeText(EstimateOf(each["us"])), each["words"]);
}

// The factors by which a sentence says that one source is slower or faster.
std::vector<double> FactorsIn(const std::string& text) {
  std::vector<double> factors;
  re2::StringPiece rest = text;
  for (double number = 0; RE2::FindAndConsume(&rest, R"(([\d.]+))", &number);)
    factors.push_back(absl::StrContains(text, "%") ? 1 + number / 100 : number);
  return factors;
}

TEST(Rules, WordsNeverClaimMoreThanTheInterval) {
  constexpr double kSlack = 1.000001;
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (int trial = 0; trial < 2000; ++trial) {
    const double ratio =
        std::exp2(std::uniform_real_distribution(-9.0, 9.0)(random));
    const double reach =
        std::exp(std::exp2(std::uniform_real_distribution(-10.0, 1.0)(random)));
    const std::string text =
        SpeedText({ratio, Interval{ratio / reach, ratio * reach}});
    const std::vector<double> factors = FactorsIn(text);
    const double factor = std::max(ratio, 1 / ratio);
    EXPECT_EQ(absl::StrContains(text, "no difference"), factor <= reach)
        << text;
    EXPECT_GE(factors.back() * kSlack, factor * reach) << text;
    if (factor <= reach) continue;
    EXPECT_EQ(absl::StrContains(text, "slower"), ratio < 1) << text;
    EXPECT_TRUE(absl::StrContains(text, "up to") ||
                factors.front() <= factor / reach * kSlack)
        << text;
  }
}

}  // namespace
}  // namespace p11bench
