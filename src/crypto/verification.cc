#include "src/crypto/verification.h"

#include <mutex>
#include <utility>

#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/model/catalogue.h"

namespace p11bench {
namespace {

absl::Status Conclude(Primitive& primitive, Outcome outcome) {
  outcome = Outcome::Of(outcome, primitive.Release());
  return outcome.ok() ? absl::OkStatus() : primitive.Explain(outcome);
}

// A verifier that accepts everything would otherwise look very fast.
absl::Status CheckForgeryIsRefused(Primitive& verifier, ByteView input,
                                   const Message& message) {
  const Outcome outcome = verifier.ConsumeForgery(input, Forged(message));
  if (outcome.ok()) return WrongBytes(kForgeryAccepted);
  const absl::Status status = verifier.Explain(outcome);
  return absl::IsAborted(status) ? status : absl::OkStatus();
}

Message NewMessage(const Task& task) {
  Message message(MessageCapacity(task));
  IvCounter().Next(message.iv);
  return message;
}

}  // namespace

absl::Status WithRetries(const std::function<absl::Status()>& attempt) {
  constexpr int kAttempts = 12;
  absl::Status status = attempt();
  for (int tries = 1; tries < kAttempts &&
                      (absl::IsUnavailable(status) || absl::IsUnknown(status));
       ++tries) {
    if (IsThrottled(status)) SleepFor(tries * kThrottledPause);
    const absl::Status before = std::exchange(status, attempt());
    if (absl::IsUnknown(status) && status == before) return Unsupported(status);
  }
  return status;
}

absl::Status ProduceOne(Primitive& primitive, ByteView input, Message& output) {
  RETURN_IF_ERROR(Conclude(primitive, primitive.UseKey(output.key)));
  return WithRetries([&] {
    const Outcome produced = primitive.Produce(input, output);
    return Conclude(primitive,
                    produced.ok() ? primitive.Settle(output) : produced);
  });
}

absl::Status ConsumeOne(Primitive& primitive, ByteView input,
                        const Message& message) {
  primitive.ExpectToOpen(input.size());
  RETURN_IF_ERROR(Conclude(primitive, primitive.UseKey(message.key)));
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

absl::Status Opener::Open(ByteView input, const Message& message) {
  if (reference_ == nullptr) return ConsumeOne(*own_, input, message);
  if (ConsumeOne(*reference_, input, message).ok()) return absl::OkStatus();
  // A reference that cannot open its own output is no witness.
  Message own(message.storage.size());
  if (scheme_->reference.produces &&
      !(ProduceOne(*reference_, input, own).ok() &&
        ConsumeOne(*reference_, input, own).ok()))
    return Failure(
        "this OpenSSL fails its own round trip, so it cannot check the source");
  const size_t standard =
      scheme_->standard_bytes > 0 ? scheme_->standard_bytes : own.size;
  if (standard > 0 && standard != message.size && !scheme_->length_varies)
    return WrongBytes("an output has ", message.size,
                      " bytes, where the standard gives ", standard);
  return WrongBytes(kNotOpened);
}

absl::Status Opener::OpenLike(const Sample& known_good,
                              const Message& message) {
  const ByteView input = *known_good.input;
  absl::Status status = Open(input, message);
  if (status.ok() || absl::IsDataLoss(status) || absl::IsAborted(status))
    return status;
  // A source may refuse a bad message with the code of a passing fault. Only
  // refusing it every time, between openings of the good one, tells them apart.
  static auto& one_at_a_time = *new std::mutex;
  const std::lock_guard lock(one_at_a_time);
  for (int round = 0; round < 8; ++round) {
    RETURN_IF_ERROR(Open(input, *known_good.message));
    status = Open(input, message);
    if (status.ok() || absl::IsAborted(status)) return status;
  }
  return WrongBytes("the source cannot open its own output (", status, ")");
}

Message Forged(Message message) {
  message.storage[message.offset + message.size / 2] ^= 1;
  return message;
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
  Message sample = NewMessage(task);

  // The source's own message, unless it only has to open one that OpenSSL
  // makes.
  const bool own_message = !task.Consumes() || !reference.produces;
  if (own_message) {
    RETURN_IF_ERROR(ProduceOne(*own, input, sample));
    ASSIGN_OR_RETURN(Opener opener, Opener::For(scheme, *own, 0));
    const absl::Status opened = opener.Open(input, sample);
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
  const Algorithm& algorithm = *FindAlgorithm(task.algorithm);
  if (task.Consumes() && (algorithm.Has(Algorithm::kSignature) ||
                          algorithm.Has(Algorithm::kAad))) {
    RETURN_IF_ERROR(CheckForgeryIsRefused(*own, input, sample));
  }

  Proof proof{
      scheme.self_verified,
      {scheme.input, std::make_shared<const Message>(std::move(sample))}};
  if (proof.verified == Verified::kNone)
    proof.verified = !own_message || reference.consumes ? Verified::kOpenssl
                                                        : Verified::kRoundTrip;
  return proof;
}

absl::StatusOr<std::vector<Sample>> MoreSamples(const Task& task,
                                                const Scheme& scheme) {
  const bool by_reference = scheme.reference.produces;
  ASSIGN_OR_RETURN(const std::unique_ptr<Primitive> producer,
                   (by_reference ? scheme.reference.make : scheme.make)(0));
  ASSIGN_OR_RETURN(Opener opener, Opener::For(scheme, *producer, 0));
  // More large ones would fall out of the processor's cache.
  std::vector<Sample> samples(scheme.input->size() > 4096 ? 1 : 3);
  for (Sample& sample : samples) {
    sample.input =
        scheme.input_is_fixed
            ? scheme.input
            : std::make_shared<const Bytes>(RandomBytes(scheme.input->size()));
    Message message = NewMessage(task);
    RETURN_IF_ERROR(ProduceOne(*producer, *sample.input, message));
    if (!by_reference) RETURN_IF_ERROR(opener.Open(*sample.input, message));
    sample.message = std::make_shared<const Message>(std::move(message));
  }
  return samples;
}

absl::StatusOr<std::vector<Sample>> ProveKeys(const Task& task,
                                              const Scheme& scheme,
                                              const std::vector<Sample>& like,
                                              const KeyProgress& progress) {
  const bool by_reference = task.Consumes() && scheme.reference.produces;
  ASSIGN_OR_RETURN(const std::unique_ptr<Primitive> own, scheme.make(0));
  std::unique_ptr<Primitive> reference;
  if (by_reference) {
    ASSIGN_OR_RETURN(reference, scheme.reference.make(0));
  }
  ASSIGN_OR_RETURN(Opener opener, Opener::For(scheme, *own, 0));
  std::vector<Sample> samples;
  for (int64_t key = 0; key < task.keys; ++key) {
    RETURN_IF_ERROR(progress("checking", key));
    const Sample& model = like[key % like.size()];
    Message message(MessageCapacity(task));
    message.iv = model.message->iv;
    message.key = key;
    RETURN_IF_ERROR(
        ProduceOne(by_reference ? *reference : *own, *model.input, message));
    RETURN_IF_ERROR(Annotate(task.Consumes()
                                 ? ConsumeOne(*own, *model.input, message)
                                 : opener.Open(*model.input, message),
                             absl::StrCat("with key ", key + 1)));
    samples.push_back(
        {model.input, std::make_shared<const Message>(std::move(message))});
  }
  return samples;
}

}  // namespace p11bench
