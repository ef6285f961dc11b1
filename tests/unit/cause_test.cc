#include "src/base/cause.h"

#include <gtest/gtest.h>

#include <csignal>

#include "src/base/errors.h"
#include "src/base/stop.h"
#include "src/output/json/migration.h"
#include "src/sources/pkcs11/return_codes.h"

namespace p11bench {
namespace {

using Kind = Cause::Kind;

absl::Status Returned(const char* call, uint64_t code) {
  return pkcs11::Explain({call, code}, pkcs11::Vendor::kUnknown);
}

TEST(Cause, SurvivesRewordingAndANewStatusCode) {
  const absl::Status lost = Annotate(
      SourceLost("nothing works: ",
                 InPart(Returned("C_Sign", CKR_DEVICE_ERROR), "ecdsa/sign")),
      "rank 1");
  EXPECT_EQ(lost.message(),
            "rank 1: nothing works: in its part ecdsa/sign: C_Sign: "
            "CKR_DEVICE_ERROR");
  EXPECT_EQ(CauseOf(lost),
            (Cause{Kind::kLost, "C_Sign", "CKR_DEVICE_ERROR", "ecdsa/sign"}));
  EXPECT_TRUE(HasWrongBytes(SourceLost(WrongBytes("the tag"))));
  EXPECT_TRUE(IsInterrupted(SourceLost("no new process: ", Interrupted())));
}

TEST(Cause, IsNeverReadFromTheWords) {
  EXPECT_EQ(CauseOf(Failure("wrong bytes: C_Login: throttled (")), Cause());
}

TEST(Cause, NoReturnCodeOfAModulePassesForWrongBytes) {
  for (const uint64_t code :
       {UINT64_MAX, uint64_t{UINT32_MAX}, Outcome::Wrong("x").code})
    EXPECT_EQ(CauseOf(Returned("C_Encrypt", code)).kind, Kind::kError) << code;
}

TEST(Cause, AStopIsTheLeastOfFailuresAndWrongBytesTheWorst) {
  for (const absl::Status& failure :
       {Unsupported("a"), Failure("b"), SourceLost("c")}) {
    EXPECT_EQ(Worse(Interrupted(), failure), failure);
    EXPECT_EQ(Worse(failure, Interrupted()), failure);
    EXPECT_TRUE(HasWrongBytes(Worse(failure, WrongBytes("d"))));
  }
}

TEST(Cause, OfAnOlderFileComesFromItsReason) {
  const auto migrated = [](const char* name, const char* reason) {
    Absence absence{name, {"hsm", "", {}, {}}, reason};
    MigrateAbsence(Json::object(), absence);
    return absence;
  };
  EXPECT_EQ(
      migrated("",
               "withdrawn after in its part aes-gcm/encrypt/bits:256: wrong "
               "bytes: a")
          .cause,
      (Cause{.kind = Kind::kWrongBytes, .part = "aes-gcm/encrypt/bits:256"}));
  EXPECT_EQ(migrated("", "hung in C_Sign").cause, Cause());
  for (const char* reason :
       {"in hsm/a/users:4, 9 of the last 20 requests failed",
        "hsm/a/users:4 failed as a whole, which breaks --stop_if: no"}) {
    EXPECT_EQ(migrated("hsm/stop_if", reason).cause.kind, Kind::kStopIf);
    EXPECT_EQ(migrated("hsm/stop_if", reason).stopped_in, "hsm/a/users:4");
  }
}

TEST(Stop, KeepsItsFirstReasonAndNeverLosesASignal) {
  Stop::Request(StopReason::kSuspended);
  Stop::Request(StopReason::kTimeBudget);
  EXPECT_FALSE(Stop::Resume());
  Stop::Request(StopReason::kStopIf);
  EXPECT_EQ(Stop::reason(), StopReason::kTimeBudget);
  Stop::RequestBySignal(SIGINT);
  Stop::Request(StopReason::kNone);
  EXPECT_EQ(Stop::reason(), StopReason::kSignal);
  EXPECT_EQ(Stop::signal(), SIGINT);
  Stop::ClearForTest();
}

}  // namespace
}  // namespace p11bench
