#include "src/run/supervisor.h"

#include <csignal>
#include <deque>
#include <filesystem>
#include <memory>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "src/base/files.h"
#include "src/base/status_macros.h"
#include "src/base/stop.h"
#include "src/config/command_line.h"
#include "src/output/json/results.h"
#include "tests/unit/fake_link.h"
#include "tests/unit/support.h"

namespace p11bench {
namespace {

using request::Attach;
using request::LogIn;
using request::Measure;
using request::Prepare;

constexpr char kToken[] = "a=pkcs11:token=a?pin-value=1234";
constexpr char kOtherToken[] = "b=pkcs11:token=b?pin-value=1234";
constexpr int64_t kMuchMemory = int64_t{1} << 40;

// Runs commands on fake devices, one for each source.
class Supervision : public testing::Test {
 protected:
  void TearDown() override { Stop::ClearForTest(); }

  absl::Status Open(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(),
                     {"--algorithms=aes-gcm", "--operations=encrypt",
                      "--key_bits=256", "--load=users", "--interleave=off"});
    const CommandLine line = Must(ParseCommandLine(arguments));
    plan_ = Must(BuildPlan({}, line.flags, line.sources));
    sources_.clear();
    credentials_.emplace(line.sources);
    std::vector<Links> links(line.sources.size());
    for (size_t source = 0; source < links.size(); ++source) {
      RETURN_IF_ERROR(credentials_->Read(source));
      for (size_t link = 0;
           link < clients_.size() * line.sources[source].processes; ++link) {
        const size_t rank = link % clients_.size();
        links[source].push_back(std::make_unique<FakeLink>(
            devices_.at(source), rank, clients_[rank]));
      }
    }
    sources_ = Supervise(line.sources, std::move(links), *credentials_);
    RETURN_IF_ERROR(CheckMemory(plan_, sources_));
    RETURN_IF_ERROR(AttachAll(sources_));
    return LogInAll(sources_);
  }

  // Resumes, if the test has run before.
  void Run(const std::vector<std::string>& arguments,
           std::optional<uint64_t> seed = std::nullopt) {
    ASSERT_EQ(Open(arguments), absl::OkStatus());
    const auto file = Must(ResultsFile::Open(folder_.path() + "/results.json",
                                             true, Format::kJson, {}));
    results_ = file->file().exists() ? Must(file->Read()) : Results();
    results_.context.sources.clear();
    for (const SupervisedSource& source : sources_)
      results_.context.sources.push_back(source.Describe());
    Console console(true);
    testing::internal::CaptureStdout();
    EXPECT_EQ(
        Supervisor(sources_, results_, *file, console, {0, 0}).Run(plan_, seed),
        absl::OkStatus());
    testing::internal::GetCapturedStdout();
  }

  // Such as "a1 b1 a2": each repetition's source and level.
  std::string Measured() const {
    std::string text;
    for (const Record& record : results_.records()) {
      if (!record.is_aggregate() && !IsPeakRun(record.search))
        absl::StrAppend(&text, text.empty() ? "" : " ", record.id.source,
                        record.id.load.level());
    }
    return text;
  }

  std::string Reason(size_t index) const {
    return results_.failed().at(index).reason;
  }

  static void InterruptAtMeasurement(FakeDevice& device, int64_t number) {
    device.faults.emplace_back([&device, number](const Request& request) {
      if (!std::holds_alternative<Measure>(request) ||
          device.Count<Measure>() != number)
        return absl::OkStatus();
      Stop::RequestBySignal(SIGINT);
      return Interrupted();
    });
  }

  TemporaryFolder folder_;
  std::array<FakeDevice, 2> devices_;
  FakeDevice& a_ = devices_[0];
  FakeDevice& b_ = devices_[1];
  std::vector<Client> clients_ = {{"here", 2, kMuchMemory}};
  std::optional<Credentials> credentials_;
  Sources sources_;
  Plan plan_;
  Results results_;
};

TEST_F(Supervision, SourcesTakeTurnsAndAreCompared) {
  Run({"a=null", "b=null", "--concurrency=1,2", "--repetitions=2"});
  EXPECT_EQ(Measured(), "a1 b1 a1 b1 a2 b2 a2 b2");
  EXPECT_EQ(std::ranges::count(results_.records(), SearchRole::kNone,
                               &Record::search),
            8 + 4 * 5);
  ASSERT_EQ(results_.comparisons.size(), 2U);
  EXPECT_EQ(results_.comparisons[1].ratio.value, 1);
  EXPECT_TRUE(results_.context.complete);
}

TEST_F(Supervision, ASaturationThatFailsLeavesALowerBoundAndIsResumed) {
  const std::vector<std::string> command = {"a=null", "--concurrency=1,8"};
  a_.Fail<Prepare>(Failure("no room"), 2, 100);
  Run(command);
  ASSERT_TRUE(results_.failed().at(0).name.ends_with("/peak-step"));
  EXPECT_TRUE(results_.peaks.at(0).saturation.is_lower_bound());
  a_.faults.clear();
  Run(command);
  EXPECT_EQ(Measured(), "a1 a8");
  EXPECT_EQ(results_.peaks.at(0).saturation.limited_by, LimitedBy::kDevice);
  EXPECT_EQ(results_.peaks.at(0).saturation.threads_needed, 1);
}

TEST_F(Supervision, RepetitionsThatAResumePartedGetNoInterval) {
  const std::vector<std::string> command = {
      "a=null", "b=null", "--concurrency=1", "--repetitions=3"};
  for (const int lacking : {1, 2}) {
    std::filesystem::remove(folder_.path() + "/results.json");
    b_.Fail<Measure>(SourceLost("SIGSEGV"), b_.Count<Measure>() + 3 - lacking);
    Run(command);
    Run(command);
    EXPECT_EQ(results_.comparisons.at(0).ratio.interval.has_value(),
              lacking == 1);
  }
}

TEST_F(Supervision, UnderPrecisionASourceCatchesUpAfterAnInterruption) {
  const std::vector<std::string> command = {
      "a=null", "b=null", "--concurrency=1", "--precision=1%"};
  InterruptAtMeasurement(b_, 4);
  Run(command);
  EXPECT_EQ(Measured(), "a1 b1 a1 b1 a1 b1 a1");
  Stop::ClearForTest();
  Run(command);
  EXPECT_EQ(Measured(), "a1 b1 a1 b1 a1 b1 a1 b1 a1 b1");
  EXPECT_TRUE(results_.comparisons.at(0).ratio.interval);
}

TEST_F(Supervision, ARandomOrderMeasuresTheSameCases) {
  Run({"a=null", "b=null", "--concurrency=1,2,3", "--repetitions=2",
       "--slo=p90:1s"},
      7);
  std::vector<std::string> cases = absl::StrSplit(Measured(), ' ');
  EXPECT_FALSE(std::ranges::is_sorted(
      cases, {}, [](const std::string& name) { return name[1]; }));
  std::ranges::sort(cases);
  EXPECT_EQ(absl::StrJoin(cases, " "), "a1 a1 a2 a2 a3 a3 b1 b1 b2 b2 b3 b3");
  EXPECT_EQ(results_.capacities.size(), 2U);
}

TEST_F(Supervision, ACrashOrAHangCostsOneCase) {
  a_.Fail<Measure>(SourceLost("SIGSEGV in C_Encrypt"), 1);
  b_.Fail<Prepare>(SourceLost("hung in C_GenerateKey"), 0);
  Run({"a=null", "b=null", "--concurrency=1,2,3"});
  EXPECT_EQ(Measured(), "a1 b2 a3 b3");
  EXPECT_EQ(Reason(0), "hung in C_GenerateKey");
  EXPECT_EQ(Reason(1), "SIGSEGV in C_Encrypt");
  EXPECT_EQ(a_.Count<Attach>(), 2);
}

TEST_F(Supervision, ATaskAndThenASourceThatKeepDyingAreGivenUp) {
  a_.Fail<Measure>(SourceLost("crash"), 0, 99);
  Run({"a=null", "--concurrency=1,2,3,4", "--payload=1,2,3"});
  EXPECT_EQ(a_.Count<Measure>(), 7);
  EXPECT_EQ(Reason(3),
            "not tried, since the source was lost 3 times in a row: crash");
  EXPECT_TRUE(absl::StrContains(Reason(11), "could no longer be used"));
}

TEST_F(Supervision, ADeadRunnersTokenObjectsAreRemovedEvenAfterTheLastCase) {
  a_.Fail<Measure>(SourceLost("crash"));
  a_.balance.needs_search = true;
  Run({kToken, kOtherToken, "--concurrency=1", "--key_storage=token"});
  EXPECT_EQ(a_.Count<request::RemoveOwnKeys>(), 1);
  EXPECT_EQ(b_.Count<request::RemoveOwnKeys>(), 0);
}

TEST_F(Supervision, AWrongPinCostsOneTryHoweverManyRunnersThereAre) {
  clients_.resize(3, clients_[0]);
  a_.Fail<LogIn>(absl::PermissionDeniedError("CKR_PIN_INCORRECT"), 0, 99);
  EXPECT_TRUE(absl::IsPermissionDenied(
      Open({absl::StrCat(kToken, "&processes=2"), kOtherToken})));
  EXPECT_EQ(a_.Count<LogIn>() + b_.Count<LogIn>(), 1);
}

TEST_F(Supervision, APinRefusedLaterIsNotSentAgainToAnySource) {
  a_.Fail<Measure>(SourceLost("crash"));
  a_.Fail<LogIn>(absl::PermissionDeniedError("CKR_PIN_INCORRECT"), 1, 99);
  b_.Fail<Measure>(SourceLost("crash"), 1);
  Run({kToken, kOtherToken, "--concurrency=1,2,3,4"});
  EXPECT_EQ(Measured(), "b1");
  EXPECT_EQ(a_.Count<LogIn>(), 2);
  EXPECT_EQ(b_.Count<LogIn>(), 1);
}

TEST_F(Supervision, APinIsNotSentToATokenThatTookThePlaceOfAnother) {
  a_.faults.emplace_back([this](const Request& request) {
    if (!std::holds_alternative<Measure>(request)) return absl::OkStatus();
    a_.info.serial = "another";
    return SourceLost("crash");
  });
  Run({kToken, "--concurrency=1,2"});
  EXPECT_EQ(a_.Count<LogIn>(), 1);
  EXPECT_TRUE(absl::StrContains(Reason(1), "another token"));
}

TEST_F(Supervision, WrongBytesEndTheAlgorithmOnThatSourceAlone) {
  a_.Fail<Measure>(WrongBytes("the tag"), 1);
  Run({"a=null", "b=null", "--concurrency=1,2", "--repetitions=2"});
  EXPECT_EQ(Measured(), "b1 b1 b2 b2");
  EXPECT_EQ(a_.Count<Measure>(), 2);
  EXPECT_EQ(results_.withdrawn().size(), 1);
}

TEST_F(Supervision, ALoadThatWasSuspendedIsMeasuredAgain) {
  a_.Fail<Measure>(Suspended());
  Run({"a=null", "--concurrency=1"});
  EXPECT_EQ(Measured(), "a1");
  EXPECT_EQ(a_.Count<Attach>(), 1);
}

TEST_F(Supervision, ALostHostEndsTheRun) {
  a_.faults.emplace_back([this](const Request& request) {
    if (a_.Count<Measure>() == 2 && std::holds_alternative<Measure>(request))
      a_.health = Failure("silent");
    return a_.health;
  });
  Run({"a=null", "--concurrency=1,2,3"});
  EXPECT_EQ(Measured(), "a1");
  EXPECT_FALSE(results_.context.complete);
}

TEST_F(Supervision, AResumedRunMeasuresOnlyWhatIsMissing) {
  const std::vector<std::string> command = {"a=null", "--concurrency=1,2",
                                            "--repetitions=2"};
  InterruptAtMeasurement(a_, 4);
  Run(command);
  EXPECT_EQ(Measured(), "a1 a1 a2");
  EXPECT_FALSE(results_.context.complete);
  EXPECT_TRUE(results_.failed().empty());
  Stop::ClearForTest();
  Run(command);
  EXPECT_EQ(Measured(), "a1 a1 a2 a2");
  const auto peak_runs =
      std::ranges::count_if(results_.records(), &IsPeakRun, &Record::search);
  EXPECT_EQ(a_.Count<Measure>(), 5 + peak_runs);
  EXPECT_EQ(std::ssize(results_.records()), 4 + 2 * 5 + peak_runs);
}

TEST_F(Supervision, ASearchFindsTheCapacityAndGoesOnWhereItWasStopped) {
  const std::vector<std::string> command = {"a=null", "--search",
                                            "--slo=p90:255ms", "--warmup=0"};
  InterruptAtMeasurement(a_, 4);
  Run(command);
  EXPECT_TRUE(results_.capacities.empty());
  Stop::ClearForTest();
  Run(command);
  EXPECT_EQ(a_.Count<Measure>(), std::ssize(results_.records()) + 1);
  EXPECT_EQ(results_.capacities.at(0).max_level, 25);
  EXPECT_EQ(results_.capacities.at(0).limited_by, LimitedBy::kLatency);
  EXPECT_EQ(results_.records().back().search, SearchRole::kConfirm);
}

TEST_F(Supervision, RunnersShareALoadAndWorkAtOnce) {
  clients_.push_back({"there", 2, kMuchMemory});
  Run({"a=null?processes=2", "--concurrency=3,7"});
  std::vector<int64_t> shares;
  for (const Request& request : a_.requests) {
    if (const auto* prepare = std::get_if<Prepare>(&request);
        prepare != nullptr && !prepare->load.saturates)
      shares.push_back(prepare->load.concurrency);
  }
  EXPECT_EQ(shares, (std::vector<int64_t>{1, 1, 1, 2, 2, 2, 1}));
  EXPECT_EQ(a_.most_busy, 4);
  EXPECT_EQ(results_.records().front().details.rank_items_per_second,
            (std::vector<double>{200, 100}));
}

TEST_F(Supervision, ProcessesStoreKeysOnASoftwareTokenOneAfterAnother) {
  ASSERT_EQ(Open({"null?processes=3"}), absl::OkStatus());
  Task task;
  task.algorithm = "aes-gcm";
  for (const bool hardware : {false, true}) {
    for (const bool on_token : {false, true}) {
      sources_[0].runners().access().info.hardware = hardware;
      task.key_storage = on_token ? KeyStorage::kToken : KeyStorage::kSession;
      a_.most_busy = 0;
      EXPECT_TRUE(sources_[0].Check(task).ok());
      EXPECT_EQ(a_.most_busy, on_token && !hardware ? 1 : 3);
    }
  }
}

TEST_F(Supervision, ARateIsSharedAsTheFewRequestsInFlightAre) {
  ASSERT_EQ(Open({"null?processes=4"}), absl::OkStatus());
  const auto first_rate = [this](int64_t in_flight) {
    return sources_[0]
        .Shares({LoadKind::kRate, in_flight, 200})
        .front()
        .load.rate;
  };
  EXPECT_EQ(first_rate(5), 80);
  EXPECT_EQ(first_rate(1001), 50);
}

TEST_F(Supervision, MemoryIsCountedForEachHost) {
  const auto check = [this](std::vector<Client> clients) {
    clients_ = std::move(clients);
    return Open({"softhsm", "--operations=decrypt", "--payload=1MiB",
                 "--concurrency=1,1000"});
  };
  constexpr int64_t kEnoughForHalf = int64_t{600} << 20;
  const Client north{"north", 2, kEnoughForHalf};
  EXPECT_TRUE(Refused(check({north}), "1000 workers, and 600 MiB"));
  EXPECT_TRUE(Refused(check({north, north}), "1000 workers"));
  EXPECT_EQ(check({north, {"south", 2, kEnoughForHalf}}), absl::OkStatus());
  EXPECT_TRUE(Refused(check({north, {"south", 2, kEnoughForHalf / 2}}),
                      "500 workers on south"));
  clients_.assign(4, {"north", 16, 1});
  EXPECT_TRUE(
      Refused(Open({"openssl", "--concurrency=1000"}), "its 16 workers"));
}

}  // namespace
}  // namespace p11bench
