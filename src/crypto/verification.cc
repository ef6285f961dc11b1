#include "src/crypto/verification.h"

#include <utility>

#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/model/catalogue.h"

namespace p11bench {
namespace {

absl::Status Conclude(Primitive& primitive, Outcome outcome) {
  const Outcome released = primitive.Release();
  if (!released.ok()) return primitive.Explain(released);
  return outcome.ok() ? absl::OkStatus() : primitive.Explain(outcome);
}

// A verifier that accepts everything would otherwise look very fast.
absl::Status CheckForgeryIsRefused(Primitive& verifier, ByteView input,
                                   Message forged) {
  forged.storage[forged.offset + forged.size / 2] ^= 1;
  const absl::Status status = ConsumeOne(verifier, input, forged);
  if (status.ok()) return WrongBytes("a forged signature was accepted");
  return absl::IsAborted(status) ? status : absl::OkStatus();
}

}  // namespace

absl::Status WithRetries(const std::function<absl::Status()>& attempt) {
  constexpr int kAttempts = 12;
  absl::Status status = attempt();
  for (int tries = 1; tries < kAttempts && absl::IsUnavailable(status); ++tries)
    status = attempt();
  return status;
}

absl::Status ProduceOne(Primitive& primitive, ByteView input, Message& output) {
  return WithRetries([&] {
    const Outcome produced = primitive.Produce(input, output);
    return Conclude(primitive,
                    produced.ok() ? primitive.Settle(output) : produced);
  });
}

absl::Status ConsumeOne(Primitive& primitive, ByteView input,
                        const Message& message) {
  primitive.ExpectToOpen(input.size());
  return WithRetries([&] {
    const Outcome consumed = primitive.Consume(input, message);
    return Conclude(primitive, consumed.ok() ? primitive.Confirm(input, message)
                                             : consumed);
  });
}

absl::StatusOr<Opener> Opener::For(const Scheme& scheme, Primitive& own,
                                   int worker) {
  Opener opener(scheme, own);
  if (scheme.reference.consumes) {
    ASSIGN_OR_RETURN(opener.reference_, scheme.reference.make(worker));
  }
  return opener;
}

absl::Status Opener::Open(const Message& message) {
  if (reference_ == nullptr) return ConsumeOne(*own_, *input_, message);
  if (ConsumeOne(*reference_, *input_, message).ok()) return absl::OkStatus();
  return WrongBytes("the source's output does not check out in OpenSSL");
}

bool OutputsMustDiffer(const Task& task) {
  // A few random bytes repeat by chance.
  const bool too_short = task.key_bits == 0 && task.parameter_set.empty() &&
                         task.payload_bytes < 16;
  return FindAlgorithm(task.algorithm)->Has(Algorithm::kRandomized) &&
         !too_short;
}

absl::StatusOr<Proof> Verify(const Task& task, const Scheme& scheme) {
  const Scheme::Reference& reference = scheme.reference;
  const ByteView input = *scheme.input;
  ASSIGN_OR_RETURN(const std::unique_ptr<Primitive> own, scheme.make(0));
  Message sample(MessageCapacity(task));

  // The source's own message, unless it only has to open one that OpenSSL
  // makes.
  const bool own_message = !task.Consumes() || !reference.produces;
  if (own_message) {
    RETURN_IF_ERROR(ProduceOne(*own, input, sample));
    ASSIGN_OR_RETURN(Opener opener, Opener::For(scheme, *own, 0));
    const absl::Status opened = opener.Open(sample);
    RETURN_IF_ERROR(absl::IsUnimplemented(opened)
                        ? Annotate(opened, "its output cannot be checked")
                        : opened);
  }
  // A round trip hides a mistake made both ways, such as the wrong hash, so
  // OpenSSL's message must open too.
  if (reference.produces && (task.Consumes() || !reference.consumes)) {
    ASSIGN_OR_RETURN(const std::unique_ptr<Primitive> producer,
                     reference.make(0));
    RETURN_IF_ERROR(ProduceOne(*producer, input, sample));
    RETURN_IF_ERROR(ConsumeOne(*own, input, sample));
  } else if (task.Consumes()) {
    RETURN_IF_ERROR(ConsumeOne(*own, input, sample));
  }
  if (task.Consumes() &&
      FindAlgorithm(task.algorithm)->Has(Algorithm::kSignature)) {
    RETURN_IF_ERROR(CheckForgeryIsRefused(*own, input, sample));
  }

  Proof proof{scheme.self_verified,
              std::make_shared<const Message>(std::move(sample))};
  if (proof.verified == Verified::kNone)
    proof.verified = !own_message || reference.consumes ? Verified::kOpenssl
                                                        : Verified::kRoundTrip;
  return proof;
}

}  // namespace p11bench
