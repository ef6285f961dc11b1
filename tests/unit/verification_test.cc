// A toy cipher with one fault at a time: none may be timed as a success.

#include "src/crypto/verification.h"

#include <memory>
#include <string>

#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/crypto/checked_operation.h"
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
};

class ToyCipher final : public Cipher<Primitive> {
 public:
  explicit ToyCipher(const Fault& fault) : fault_(fault) {}

  Outcome Produce(ByteView input, Message& output) override {
    output.size = input.size();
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
    } else if (fault_ != Fault::kWritesNothing) {
      Mask(message.bytes(), message, opened_);
    }
    return {};
  }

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
};

// Verifies with one fault, then serves requests with another.
absl::Status Exercise(const char* algorithm, const char* operation_name,
                      Fault at_first, Fault later) {
  const auto toys = [](const Fault& fault) -> PrimitiveFactory {
    return [&fault](int /*worker*/) -> std::unique_ptr<Primitive> {
      return std::make_unique<ToyCipher>(fault);
    };
  };
  Task task;
  task.algorithm = algorithm;
  task.operation = operation_name;
  task.key_bits = 256;
  task.payload_bytes = 32;
  const Fault sound = Fault::kNone;
  Fault fault = at_first;
  Scheme scheme;
  scheme.make = toys(fault);
  scheme.reference = {toys(sound), true, true};
  scheme.input = std::make_shared<const Bytes>(32, 'p');

  ASSIGN_OR_RETURN(const Proof proof, Verify(task, scheme));
  const auto operation = Must(NewCheckedOperation(task, scheme, proof, 0));
  for (int request = 0; request < 50; ++request) {
    if (request == 25) fault = later;
    const Outcome checked = operation->Finish(operation->Run().ok());
    if (!checked.ok()) return operation->Explain(checked);
  }
  fault = Fault::kNone;
  return operation->Audit();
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
