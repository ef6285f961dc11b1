#include "src/output/results_file.h"

#include <filesystem>

#include "src/base/files.h"
#include "src/base/json.h"
#include "src/output/json/reader.h"
#include "src/output/json/results.h"
#include "src/run/resume.h"
#include "src/schedule/records.h"
#include "tests/unit/observations.h"
#include "tests/unit/support.h"

namespace p11bench {
namespace {

Record RecordAt(int64_t users, Nanos latency = kMillisecond) {
  Trial trial;
  trial.id.source = "hsm";
  trial.id.task.algorithm = "aes-gcm";
  trial.id.task.operation = "encrypt";
  trial.id.load = {
      .kind = LoadKind::kUsers, .concurrency = users, .duration = kSecond};
  return RecordsOf(trial, trial.id.load, Must(Combine({Steady(500, latency)})))
      .back();
}

Results SomeResults() {
  Results results;
  const CaseId id = results.Add(RecordAt(1)).id;
  results.context.sources = {{id.source, "", ""}};
  results.AddSkipped({RecordAt(9).name,
                      RecordAt(9).id,
                      "no mechanism",
                      {Cause::Kind::kUnsupported}});
  return results;
}

std::unique_ptr<ResultsFile> OpenFile(const std::string& path) {
  return Must(ResultsFile::Open(path, /*may_exist=*/true, Format::kJson, {}));
}

TEST(ResultsJson, KeepsEverythingAndForgetsFailuresOnlyToResume) {
  Results results = SomeResults();
  const std::string without_failure = ResultsJson(results, {});
  EXPECT_FALSE(absl::StrContains(without_failure, "null"));
  results.AddFailed({RecordAt(2).name, RecordAt(2).id, "crashed"});
  const Results whole = Must(ParseResults(ResultsJson(results, {})));
  EXPECT_TRUE(whole.IsFailed(RecordAt(2).name));
  EXPECT_EQ(ResultsJson(ToResume(whole), {}), without_failure);
}

TEST(ResultsJson, ARecordReadsBackWholeInAnyUnitAndKeyOrder) {
  for (Nanos time = 1; time < Histogram::kLongest / 4; time = time * 3 + 1) {
    Results results;
    results.context = SomeResults().context;
    const Record& written = results.Add(RecordAt(3, time));
    const std::string sorted =
        nlohmann::json::parse(ResultsJson(results, {TimeUnit::kMilli})).dump();
    const Record read = Must(ParseResults(sorted)).records().front();
    EXPECT_EQ(read.id.Name(), written.name);
    EXPECT_DOUBLE_EQ(read.real_time, written.real_time);
    EXPECT_EQ(read.latency.p99, written.latency.p99);
    EXPECT_EQ(read.details.latencies.at(0).high,
              Histogram::BucketOf(time).high);
    EXPECT_EQ(read.details.latencies.at(0).count, 500);
  }
}

TEST(ResultsJson, RefusesACutForeignOrDamagedFile) {
  const std::string text = ResultsJson(SomeResults(), {});
  for (size_t size = 0; size + 2 < text.size(); size += 41)
    EXPECT_TRUE(Refused(ParseResults(text.substr(0, size)))) << size;
  for (const char* other : {"[]", "{}", R"({"context":{"p11bench_schema":2}})"})
    EXPECT_TRUE(Refused(ParseResults(other))) << other;
  for (const char* field : {"run_name", "algorithm", "items_per_second",
                            "latency_histogram", "warnings", "window_errors"}) {
    Json file = Parse(text);
    file["benchmarks"][0][field] = Parse("[true]");
    EXPECT_TRUE(Refused(ParseResults(Dump(file)),
                        absl::StrCat("damaged (benchmarks[0]: ", field)));
  }
}

TEST(ResultsJson, ACaseKeepsItsIndexThoughItsRowsMove) {
  Results results = SomeResults();
  results.Add(RecordAt(2));
  Json file = Parse(ResultsJson(results, {}));
  std::swap(file["benchmarks"][0], file["benchmarks"][1]);
  Results read = Must(ParseResults(Dump(file)));
  EXPECT_EQ(read.Add(RecordAt(1)).family, 0);
  EXPECT_EQ(read.Add(RecordAt(3)).family, 2);
}

TEST(Journal, SkipsTornRepeatedAndForeignLines) {
  Results results = SomeResults();
  const std::string file = ResultsJson(results, {});
  const std::string repeated = JournalLine(results, 1, 1, 0, {});
  results.Add(RecordAt(2));
  const std::string fresh = JournalLine(results, 1, 0, 0, {});
  results.Add(RecordAt(3));
  const std::string torn = JournalLine(results, 1, 0, 0, {}).substr(0, 200);
  results.context.command = "another run";
  const std::string foreign = JournalLine(results, 1, 0, 0, {});
  const Results read =
      Must(ParseResults(file, repeated + fresh + foreign + fresh + torn));
  EXPECT_EQ(read.records().size(), 2U);
  EXPECT_EQ(read.skipped().size(), 1U);
}

TEST(ResultsFile, AHugeRunIsSavedInLinearTimeAndLosesNothingToAKill) {
  const TemporaryFolder folder;
  const std::string path = folder.path() + "/results.json";
  Results results;
  results.context.sources.emplace_back().name = RecordAt(1).id.source;
  while (results.records().size() < 300)
    results.Add(RecordAt(std::ssize(results.records()) + 1));
  auto file = OpenFile(path);
  ASSERT_TRUE(file->Rewrite(results).ok());
  int lagging = 0;
  while (results.records().size() < 500) {
    results.Add(RecordAt(std::ssize(results.records()) + 1));
    ASSERT_TRUE(file->Append(results, 500).ok());
    lagging += std::filesystem::is_empty(path + ".journal") ? 0 : 1;
  }
  EXPECT_GT(lagging, 150);
  file = nullptr;
  EXPECT_GE(Must(ParseResults(Must(ReadFile(path, 1 << 24)))).records().size(),
            330U);

  file = OpenFile(path);
  EXPECT_EQ(ResultsJson(Must(file->Read()), {}), ResultsJson(results, {}));
  ASSERT_TRUE(file->Rewrite(results).ok());
  file = nullptr;
  EXPECT_FALSE(std::filesystem::exists(path + ".journal"));
}

TEST(ResultsFile, KeepsASecondRunOutUnderAnyName) {
  const TemporaryFolder folder;
  std::filesystem::create_symlink("results.json", folder.path() + "/link");
  auto first = OpenFile(folder.path() + "/results.json");
  for (const char* name : {"/results.json", "/./results.json", "/link"})
    EXPECT_TRUE(Refused(
        ResultsFile::Open(folder.path() + name, true, Format::kJson, {}),
        "another run"));
  first = nullptr;
  EXPECT_NE(OpenFile(folder.path() + "/link"), nullptr);
}

TEST(ResultsFile, SparesAFileThatOnlyHasAJournalsName) {
  const TemporaryFolder folder;
  const std::string diary = folder.Write("results.json.journal", "dear diary");
  EXPECT_TRUE(Refused(ResultsFile::Open(folder.path() + "/results.json", true,
                                        Format::kJson, {}),
                      "in the way"));
  EXPECT_EQ(ReadFirstLine(diary), "dear diary");
}

TEST(Resume, RefusesAnotherPlanClientOrToken) {
  Context stored;
  stored.plan_digest = "a";
  SourceInfo& info = stored.sources.emplace_back().info;
  info.details = {{"serial", "1"}, {"slot_description", "left"}};
  info.identifying = {"serial"};
  const auto check = [&](auto change) {
    Context current = stored;
    change(current);
    return CheckResumable(stored, current);
  };
  EXPECT_TRUE(check([](Context& now) {
                now.sources[0].info.details["slot_description"] = "right";
              }).ok());
  EXPECT_TRUE(Refused(check([](Context& now) { now.plan_digest = "b"; }),
                      "another plan"));
  EXPECT_TRUE(Refused(check([](Context& now) { now.cpu_model = "b"; }),
                      "another client"));
  EXPECT_TRUE(Refused(
      check([](Context& now) { now.sources[0].info.details["serial"] = "2"; }),
      "another token"));
}

}  // namespace
}  // namespace p11bench
