// A toy cipher with one fault at a time: none may be timed as a success.

#include "src/crypto/verification.h"

#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/sources/key_source.h"
#include "tests/unit/support.h"

namespace p11bench {
namespace {

enum class Fault {
  kNone,
  kOtherKey,  // Both ways, so a round trip hides it.
  kRepeatsIv,
  kWritesNothing,
  kFlipsABit,
  kAcceptsAnything,
  kTooLong,
  kRemembers,  // It gives the last plaintext again.
};

class ToyCipher final : public Cipher<Primitive> {
 public:
  explicit ToyCipher(const Fault& fault) : fault_(fault) {}

  Outcome Produce(ByteView input, Message& output) override {
    output.size = input.size() + (fault_ == Fault::kTooLong ? 1 : 0);
    if (fault_ == Fault::kWritesNothing) return {};
    if (fault_ == Fault::kRepeatsIv) {
      output.iv = {};
    } else {
      ivs_.Next(output.iv);
    }
    Mask(input, output, output.storage);
    return {};
  }

  Outcome Consume(ByteView input, const Message& message) override {
    opened_size_ = message.size;
    if (fault_ == Fault::kAcceptsAnything) {
      opened_.assign(input.begin(), input.end());
      return {};
    }
    if (fault_ == Fault::kRemembers) {
      std::ranges::copy(last_, opened_.begin());
    } else if (fault_ != Fault::kWritesNothing) {
      Mask(message.bytes(), message, opened_);
      // The real plaintext stands in for a tag.
      if (!SameBytes(opened(), input)) return Outcome::Wrong("bad tag");
      last_.assign(input.begin(), input.end());
    }
    return {};
  }

  ByteView Novelty(const Message& output) const override { return output.iv; }

  absl::Status Explain(Outcome outcome) const override {
    return WrongBytes(outcome.call);
  }

 private:
  void Mask(ByteView from, const Message& message, Bytes& to) const {
    const uint8_t key = fault_ == Fault::kOtherKey ? 1 : 2;
    for (size_t index = 0; index < from.size(); ++index)
      to[index] = from[index] ^ message.iv[0] ^ key;
    if (fault_ == Fault::kFlipsABit) to[0] ^= 1;
  }

  const Fault& fault_;
  IvCounter ivs_;
  Bytes last_;
};

class ToySource final : public SchemeSource {
 public:
  absl::StatusOr<SourceInfo> Attach() override { return SourceInfo{}; }

  Fault fault = Fault::kNone;

 protected:
  absl::StatusOr<Scheme> BuildScheme(const Task& /*task*/) override {
    static constexpr Fault kSound = Fault::kNone;
    const auto toys = [](const Fault& each) -> PrimitiveFactory {
      return [&each](int /*worker*/) -> std::unique_ptr<Primitive> {
        return std::make_unique<ToyCipher>(each);
      };
    };
    Scheme scheme;
    scheme.make = toys(fault);
    scheme.reference = {toys(kSound), true, true};
    scheme.input = std::make_shared<const Bytes>(32, 'p');
    return scheme;
  }
};

// Verifies with one fault, then has 20 workers serve requests in turn, each
// with the fault that `later` gives for its number.
absl::Status Exercise(const char* algorithm, const char* operation_name,
                      Fault at_first, int requests,
                      const std::function<Fault(int)>& later) {
  Task task;
  task.algorithm = algorithm;
  task.operation = operation_name;
  task.key_bits = 256;
  task.payload_bytes = 32;
  ToySource source;
  source.fault = at_first;
  ASSIGN_OR_RETURN(const PreparedTask prepared, source.Prepare(task));
  std::vector<std::unique_ptr<Operation>> operations(20);
  for (int worker = 0; worker < 20; ++worker)
    operations[worker] = Must(prepared.new_operation(worker));
  for (int request = 0; request < requests; ++request) {
    source.fault = later(request);
    Operation& operation = *operations[request % 20];
    const Outcome ran = operation.Run();
    const Outcome checked = operation.Finish(ran.ok());
    if (!ran.ok() || !checked.ok())
      return operation.Explain(checked.ok() ? ran : checked);
  }
  source.fault = Fault::kNone;
  for (const auto& operation : operations)
    RETURN_IF_ERROR(operation->Audit({requests, 0}));
  return prepared.repeats && prepared.repeats->FindsOne()
             ? WrongBytes(kRepeatedOutput)
             : absl::OkStatus();
}

absl::Status Exercise(const char* algorithm, const char* operation_name,
                      Fault at_first, Fault later) {
  return Exercise(algorithm, operation_name, at_first, 100,
                  [&](int request) { return request < 50 ? at_first : later; });
}

TEST(Verification, PassesASoundPrimitive) {
  for (const char* operation : {"encrypt", "decrypt"}) {
    EXPECT_EQ(Exercise("aes-gcm", operation, Fault::kNone, Fault::kNone),
              absl::OkStatus());
  }
  EXPECT_EQ(Exercise("hmac-sha256", "verify", Fault::kNone, Fault::kNone),
            absl::OkStatus());
}

TEST(Verification, CatchesWrongBytesBeforeOrDuringTheRun) {
  for (const char* operation : {"encrypt", "decrypt"}) {
    for (const Fault fault :
         {Fault::kOtherKey, Fault::kWritesNothing, Fault::kFlipsABit}) {
      SCOPED_TRACE(absl::StrCat(operation, static_cast<int>(fault)));
      EXPECT_TRUE(
          absl::IsDataLoss(Exercise("aes-gcm", operation, fault, fault)));
      EXPECT_TRUE(absl::IsDataLoss(
          Exercise("aes-gcm", operation, Fault::kNone, fault)));
    }
  }
}

TEST(Verification, CatchesARepeatedIv) {
  EXPECT_TRUE(absl::IsDataLoss(
      Exercise("aes-gcm", "encrypt", Fault::kNone, Fault::kRepeatsIv)));
}

TEST(Verification, CatchesAVerifierThatAcceptsAForgery) {
  EXPECT_TRUE(absl::IsDataLoss(Exercise(
      "hmac-sha256", "verify", Fault::kAcceptsAnything, Fault::kNone)));
}

TEST(Verification, CatchesAVerifierThatStopsLookingLater) {
  EXPECT_TRUE(
      absl::IsDataLoss(Exercise("hmac-sha256", "verify", Fault::kNone, 2000,
                                [](int) { return Fault::kAcceptsAnything; })));
}

TEST(Verification, CatchesAWrongLengthAndARememberedAnswer) {
  EXPECT_TRUE(absl::IsDataLoss(
      Exercise("aes-gcm", "encrypt", Fault::kNone, Fault::kTooLong)));
  EXPECT_TRUE(absl::IsDataLoss(
      Exercise("aes-gcm", "decrypt", Fault::kNone, Fault::kRemembers)));
}

TEST(Verification, CatchesOneBadOutputWhereverItFalls) {
  for (const int bad : {0, 19, 2345, 4979, 4999}) {
    EXPECT_TRUE(absl::IsDataLoss(
        Exercise("aes-gcm", "encrypt", Fault::kNone, 5000,
                 [&](int request) {
                   return request == bad ? Fault::kFlipsABit : Fault::kNone;
                 })))
        << bad;
  }
}

TEST(Verification, SamplesTheWholeOfALongRun) {
  for (const int first : {0, 90'000}) {
    EXPECT_TRUE(absl::IsDataLoss(
        Exercise("aes-gcm", "encrypt", Fault::kNone, 100'000,
                 [&](int request) {
                   return request >= first && request < first + 9000 &&
                                  request % 20 == 13
                              ? Fault::kFlipsABit
                              : Fault::kNone;
                 })))
        << first;
  }
}

TEST(Verification, CatchesTwoEqualIvsFarApart) {
  const auto with = [](int second) {
    return Exercise(
        "aes-gcm", "encrypt", Fault::kNone, 100'000, [&](int request) {
          return request == 7 || request == second ? Fault::kRepeatsIv
                                                   : Fault::kNone;
        });
  };
  EXPECT_EQ(with(7), absl::OkStatus());
  EXPECT_TRUE(absl::IsDataLoss(with(99'990)));
}

TEST(Verification, RetriesOnlyWhatMayPass) {
  for (const auto& [error, attempts] :
       {std::pair{absl::UnavailableError(""), 3}, {Failure(""), 1}}) {
    int made = 0;
    const absl::Status status = WithRetries([&made, failure = error] {
      return ++made < 3 ? failure : absl::OkStatus();
    });
    EXPECT_EQ(made, attempts);
    EXPECT_EQ(status.ok(), attempts == 3);
  }
}

}  // namespace
}  // namespace p11bench
