// Bringing runners up, and what becomes of those that are lost.

#include <gtest/gtest.h>

#include <memory>

#include "src/base/stop.h"
#include "src/link/local_link.h"
#include "src/link/runner_group.h"
#include "src/link/shares.h"
#include "src/run/loss_count.h"
#include "src/run/preparer.h"
#include "tests/unit/fake_link.h"
#include "tests/unit/support.h"

namespace p11bench {
namespace {

class Runners : public testing::Test {
 protected:
  void TearDown() override { Stop::ClearForTest(); }

  RunnerGroup& Open(int count, double cap = 0) {
    EXPECT_EQ(credentials_.Read(0), absl::OkStatus());
    Links links;
    while (std::ssize(links) < count)
      links.push_back(std::make_unique<FakeLink>(device_, 0, Client{}));
    RunnerGroup& group =
        group_.emplace(0, spec_, std::move(links), credentials_);
    EXPECT_EQ(group.Attach(cap), absl::OkStatus());
    EXPECT_EQ(group.LogIn(), absl::OkStatus());
    return group;
  }

  static absl::Status Finish(RunnerConnection connection) {
    while (true) {
      if (const std::optional<absl::Status> ended = connection.Poll(0))
        return *ended;
    }
  }

  FakeDevice device_;
  const SourceSpec spec_ =
      Must(ParseSourceSpec("pkcs11:token=a?pin-value=1234"));
  Credentials credentials_{{spec_}};
  std::optional<RunnerGroup> group_;
};

TEST_F(Runners, ANewOneRemovesTheKeysOfTheLastOrElseAdoptsThem) {
  RunnerGroup& group = Open(1);
  EXPECT_EQ(device_.Count<request::RemoveOwnKeys>(), 0);
  EXPECT_EQ(group.Restart(), absl::OkStatus());
  EXPECT_EQ(device_.Count<request::RemoveOwnKeys>(), 1);
  EXPECT_EQ(Finish({group.access(),
                    *group.links()[0],
                    {.keys = {StoredKey{}}, .order = request::Prepare{}}}),
            absl::OkStatus());
  EXPECT_EQ(device_.Count<request::RemoveOwnKeys>(), 1);
  EXPECT_EQ(device_.Count<request::AdoptKeys>(), 1);
  EXPECT_TRUE(
      std::holds_alternative<request::Prepare>(device_.requests.back()));
}

TEST_F(Runners, AFailedLoginIsNotRepeatedByARestartOrAReconnection) {
  RunnerGroup& group = Open(3);
  device_.Fail<request::LogIn>(
      WithCause(Failure("no"), {Cause::Kind::kRefusedCredential, "C_Login"}),
      3);
  EXPECT_FALSE(group.Restart().ok());
  EXPECT_FALSE(group.Restart().ok());
  EXPECT_FALSE(
      Finish({group.access(), *group.links()[1], {.order = request::Prepare{}}})
          .ok());
  EXPECT_EQ(device_.Count<request::LogIn>(), 4);
}

TEST_F(Runners, NoneLogsInWhileAnotherLooksForTheToken) {
  RunnerGroup& group = Open(2);
  dynamic_cast<FakeLink&>(*group.links()[1]).lag = 10;
  std::vector<int> busy_at_login;
  device_.faults.emplace_back([&](const Request& request) {
    if (std::holds_alternative<request::LogIn>(request))
      busy_at_login.push_back(device_.busy);
    return absl::OkStatus();
  });
  EXPECT_EQ(group.Restart(), absl::OkStatus());
  EXPECT_EQ(busy_at_login.at(0), 1);
}

TEST_F(Runners, AStopComesBeforeALoginUnlessItIsToCleanUp) {
  RunnerGroup& group = Open(1);
  Stop::Request(StopReason::kSignal);
  EXPECT_TRUE(IsInterrupted(group.Restart()));
  EXPECT_TRUE(group.BeginClosing());
  EXPECT_EQ(group.Restart(), absl::OkStatus());
}

TEST_F(Runners, WrongBytesOfOneOutrankTheStopOfAnother) {
  RunnerGroup& group = Open(2);
  device_.Fail<request::DropKeys>(Interrupted());
  device_.Fail<request::DropKeys>(WrongBytes("no"), 1);
  EXPECT_TRUE(HasWrongBytes(group.CallAll(request::DropKeys{}).status()));
}

TEST_F(Runners, ThatHaveGoneStaleAreReplacedOnce) {
  RunnerGroup& group = Open(1);
  Preparer preparer(group);
  Task task;
  task.algorithm = "aes-gcm";
  int tries = 0;
  EXPECT_EQ(Must(preparer.Prepare(task, 1,
                                  [&] {
                                    return ++tries == 1 ? SourceLost("expired")
                                                        : absl::OkStatus();
                                  })),
            "expired");
  EXPECT_EQ(device_.Count<request::LogIn>(), 2);
  EXPECT_TRUE(HasWrongBytes(
      preparer.Prepare(task, 1, [] { return WrongBytes("no"); }).status()));
  EXPECT_EQ(device_.Count<request::LogIn>(), 2);
}

TEST_F(Runners, ShareACapInWholeNumbersAndSendTheirBurstsTogether) {
  double sum = 0;
  for (const RunnerShare& share :
       SplitLoad({.concurrency = 10, .max_rate = 50}, Open(3, 50).links())) {
    sum += share.cap;
    EXPECT_EQ(share.load.max_rate,
              4.0 * static_cast<double>(share.load.concurrency));
    EXPECT_LE(share.load.max_rate, share.cap);
  }
  EXPECT_EQ(sum, 50);
}

// It would go to this whole process group, and end the tests.
TEST_F(Runners, ALinkWithNoProcessSendsNoSignal) {
  const std::vector<Links> links = LocalLinks({spec_}, credentials_, kSecond);
  Stop::Request(StopReason::kSignal);
  EXPECT_TRUE(
      absl::IsAborted(StatusOf(links[0][0]->Poll(0).value_or(reply::Done{}))));
}

TEST(LossCount, GivesUpOnATaskAndThenOnItsSource) {
  LossCount losses;
  for (int loss = 0; loss < 3; ++loss) losses.NoteLoss("a", SourceLost("gone"));
  EXPECT_FALSE(losses.Check("a").ok());
  EXPECT_TRUE(losses.Check("b").ok());
  losses.NoteSuccess("b");
  for (const char* task : {"c", "d", "e", "f", "g", "h"})
    losses.NoteLoss(task, SourceLost("gone"));
  EXPECT_TRUE(losses.Check("b").ok());
  losses.NoteLoss("i", SourceLost("gone"));
  EXPECT_FALSE(losses.Check("b").ok());
}

}  // namespace
}  // namespace p11bench
