#include "src/results/results.h"

#include <string>
#include <vector>

#include "src/results/row.h"
#include "src/run/resume.h"
#include "tests/unit/support.h"

namespace p11bench {
namespace {

// A second's worth of requests that all took `latency`.
Observation Steady(int64_t requests, Nanos latency) {
  Observation observation;
  Measurement& measurement = observation.measurement;
  measurement.whole.latency.Add(latency, requests);
  measurement.whole.service.Add(latency, requests);
  measurement.window = kSecond;
  measurement.first_half = kSecond / 2;
  measurement.first_half_requests = requests / 2;
  measurement.workers = measurement.peak_in_flight = 10;
  observation.verified = "openssl";
  return observation;
}

Json RowFrom(const std::vector<Observation>& ranks,
             LoadKind kind = LoadKind::kUsers, int repetitions = 1) {
  Trial trial;
  trial.subject.source = "hsm";
  trial.subject.task.algorithm = "aes-gcm";
  trial.subject.task.operation = "encrypt";
  trial.subject.task.key_bits = 256;
  trial.subject.task.payload_bytes = 64;
  trial.subject.load = {.kind = kind, .concurrency = 10, .duration = kSecond};
  trial.repetitions = repetitions;
  return RowsOf(trial, kSecond, Must(Combine(ranks))).back();
}

double Figure(const Json& row, const char* field) { return row.at(field); }

Results SomeResults() {
  Results results;
  results.context["p11bench_schema"] = kSchemaVersion;
  results.AddRow(RowFrom({Steady(500, kMillisecond)}));
  results.AddSkipped({{"name", "skipped"}, {"reason", "no mechanism"}});
  return results;
}

TEST(Row, HasOnlyThePercentilesThatItsSamplesSupport) {
  const Json row = RowFrom({Steady(500, 20 * kMillisecond)});
  EXPECT_EQ(Figure(row, "items_per_second"), 500);
  EXPECT_EQ(Figure(row, "bytes_per_second"), 500 * 64);
  EXPECT_EQ(Figure(row, "real_time"), 20'000);
  EXPECT_EQ(Figure(row, "latency_p99_us"), 20'000);
  EXPECT_FALSE(row.contains("latency_p999_us"));
  EXPECT_FALSE(absl::StrContains(Dump(row), "null"));
}

TEST(Row, FailingFastDoesNotShortenABurst) {
  Observation observation = Steady(1000, kMillisecond);
  observation.measurement.bursts = 100;
  EXPECT_EQ(Figure(RowFrom({observation}, LoadKind::kBurst), "real_time"), 1e4);
  observation.measurement.bursts = 200;
  observation.measurement.whole.window_errors = 1000;
  EXPECT_EQ(Figure(RowFrom({observation}, LoadKind::kBurst), "real_time"), 1e4);
}

TEST(Row, ClientsHistogramsAreMergedNotAveraged) {
  const Json row = RowFrom({Steady(950, kMillisecond), Steady(50, kSecond)});
  EXPECT_EQ(Figure(row, "items_per_second"), 1000);
  EXPECT_NEAR(Figure(row, "latency_p90_us"), 1e3, 10);
  EXPECT_NEAR(Figure(row, "latency_p99_us"), 1e6, 1e4);
  EXPECT_EQ(Dump(row["rank_items_per_second"]), "[950.0,50.0]");
}

TEST(Row, ItsHistogramReadsBackIntoTheSameBuckets) {
  for (Nanos time = 1; time < Histogram::kLongest / 4; time = time * 3 + 1) {
    const Json row = Parse(Dump(RowFrom({Steady(7, time)})));
    const auto buckets = HistogramOf(row, "latency_histogram").Buckets();
    EXPECT_EQ(buckets.at(0).low, Histogram::BucketOf(time).low);
    EXPECT_EQ(buckets.at(0).count, 7);
  }
}

TEST(Row, WarnsOfASaturatedClient) {
  Observation observation = Steady(500, kMillisecond);
  observation.cpu_budget = 2;
  observation.cores_used = 1;
  EXPECT_FALSE(HasWarning(RowFrom({observation}), "client-saturated"));
  observation.cores_used = 1.95;
  EXPECT_TRUE(HasWarning(RowFrom({observation}), "client-saturated"));
}

TEST(Row, WarnsOfTheClocksCostThoughAStallLiftsTheMean) {
  Observation observation = Steady(500, 200);
  observation.loop_cost = 19;
  EXPECT_FALSE(HasWarning(RowFrom({observation}), "harness-floor"));
  observation.loop_cost = 21;
  EXPECT_TRUE(HasWarning(RowFrom({observation}), "harness-floor"));
  observation.measurement.whole.latency.Add(10 * kMillisecond, 1);
  observation.measurement.whole.service.Add(10 * kMillisecond, 1);
  EXPECT_TRUE(HasWarning(RowFrom({observation}), "harness-floor"));
}

TEST(Row, WarnsOfLateWakeUps) {
  Observation observation = Steady(500, kMillisecond);
  observation.measurement.wake_lag = 49 * kMillisecond;
  EXPECT_FALSE(HasWarning(RowFrom({observation}), "harness-floor"));
  observation.measurement.wake_lag = 51 * kMillisecond;
  EXPECT_TRUE(HasWarning(RowFrom({observation}), "harness-floor"));
}

TEST(Row, WarnsOfDriftBeyondChance) {
  const auto drifts = [](int64_t early, int64_t late) {
    Observation observation = Steady(early + late, kMillisecond);
    observation.measurement.first_half_requests = early;
    return HasWarning(RowFrom({observation}), "drift");
  };
  EXPECT_TRUE(drifts(10'000, 8000));
  EXPECT_TRUE(drifts(8000, 10'000));
  EXPECT_FALSE(drifts(10'000, 9000));
  EXPECT_FALSE(drifts(100, 80));
}

TEST(Results, AggregatesFollowTheLastRepetition) {
  Results results;
  const auto add = [&](int64_t requests) {
    return results.AddRow(
        RowFrom({Steady(requests, kMillisecond)}, LoadKind::kUsers, 2));
  };
  EXPECT_TRUE(add(90).empty());
  const std::vector<Json> aggregates = add(110);
  ASSERT_EQ(aggregates.size(), 5U);
  EXPECT_EQ(Figure(aggregates[0], "items_per_second"), 100);
  EXPECT_NEAR(Figure(aggregates[3], "items_per_second"), 127.06, 0.01);
  EXPECT_FALSE(
      aggregates[0].contains("latency_p99_us"));  // The first has none.
}

TEST(Resume, KeepsRowsAndSkipsAndForgetsFailures) {
  Results results = SomeResults();
  const std::string without_failure = results.ToJson();
  results.AddFailed({{"name", "failed"}, {"reason", "crashed"}});
  const Results resumed = Must(Results::Resume(results.ToJson()));
  EXPECT_EQ(resumed.ToJson(), without_failure);
  EXPECT_TRUE(resumed.IsSkipped("skipped"));
  EXPECT_FALSE(resumed.IsFailed("failed"));
}

TEST(Resume, RefusesACutForeignOrDamagedFile) {
  const std::string text = SomeResults().ToJson();
  for (size_t size = 0; size + 2 < text.size(); size += 41)
    EXPECT_TRUE(Refused(Results::Resume(text.substr(0, size)))) << size;
  for (const char* other : {"[]", "{}", R"({"context":{"p11bench_schema":2}})"})
    EXPECT_TRUE(Refused(Results::Resume(other))) << other;
  for (const char* field : {"name", "items_per_second", "latency_histogram",
                            "warnings", "window_errors"}) {
    Json file = Parse(text);
    file["benchmarks"][0][field] = Parse("[true]");
    EXPECT_TRUE(Refused(Results::Resume(Dump(file)), "damaged")) << field;
  }
}

TEST(Resume, RefusesAnotherPlanClientOrToken) {
  const Json stored = Parse(R"({"plan_digest":"a","cpu_model":"b","sources":
      [{"name":"hsm","kind":"pkcs11","serial":"1","firmware":"7"}]})");
  EXPECT_TRUE(CheckResumable(stored, stored).ok());
  for (const char* field : {"/plan_digest", "/cpu_model", "/sources/0/serial",
                            "/sources/0/firmware"}) {
    Json current = stored;
    current.at(Json::json_pointer(field)) = "changed";
    EXPECT_TRUE(Refused(CheckResumable(stored, current), "another")) << field;
  }
}

}  // namespace
}  // namespace p11bench
