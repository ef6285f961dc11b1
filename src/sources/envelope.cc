#include "src/sources/envelope.h"

#include <utility>

#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/crypto/verification.h"
#include "src/sources/openssl/aes_gcm.h"
#include "src/sources/openssl/implementation.h"

namespace p11bench {
namespace {

constexpr size_t kKeyBytes = 32;
constexpr size_t kTagBytes = openssl::Gcm::kTagBytes;
constexpr size_t kIvBytes = IvCounter::kGcmBytes;
constexpr size_t kWrappedBytes = kKeyBytes + kTagBytes;
// A document is the wrapping IV's length, that IV, the wrapped key and its
// fields. A field is an IV and tag for the header, then IV, ciphertext and tag.
constexpr size_t kDocumentFraming = 1 + sizeof(IvCounter::Iv) + kWrappedBytes;
constexpr size_t kFieldFraming = 2 * (kIvBytes + kTagBytes);
constexpr std::array<uint8_t, 16> kHeader = {'t', 'e', 'n', 'a',
                                             'n', 't', '-', '1'};

Task PartTask(Task task, const char* algorithm, const std::string& operation,
              int64_t payload_bytes) {
  task.algorithm = algorithm;
  task.operation = operation;
  task.payload_bytes = payload_bytes;
  task.documents = task.fields = 0;
  return task;
}

Task WrapperTask(const Task& task) {
  return PartTask(task, "aes-gcm", task.operation, kKeyBytes);
}

Task DrawerTask(const Task& task) {
  return PartTask(task, "random", "generate",
                  task.documents * static_cast<int64_t>(kKeyBytes));
}

class Envelope final : public Cipher<Primitive> {
 public:
  Envelope(const Task& task, std::unique_ptr<Primitive> wrapper,
           std::unique_ptr<Primitive> drawer, openssl::Gcm local)
      : documents_(task.documents),
        fields_(task.fields),
        field_bytes_(task.payload_bytes),
        wrapper_(std::move(wrapper)),
        drawer_(std::move(drawer)),
        local_(std::move(local)),
        keys_(MessageCapacity(DrawerTask(task))),
        wrapped_(MessageCapacity(WrapperTask(task))) {
    wrapper_->ExpectToOpen(kKeyBytes);
  }

  Outcome UseKey(size_t key) override {
    return Blame(*wrapper_, wrapper_->UseKey(key));
  }

  Outcome Produce(ByteView input, Message& output) override {
    // One call draws the keys of the whole batch; only the length matters to
    // it.
    if (drawer_ != nullptr)
      RETURN_IF_FAILED(
          Blame(*drawer_,
                drawer_->Produce({keys_.storage.data(), documents_ * kKeyBytes},
                                 keys_)));
    uint8_t* out = output.storage.data();
    for (size_t document = 0; document < documents_; ++document) {
      const std::span key(&keys_.storage[document * kKeyBytes], kKeyBytes);
      RETURN_IF_FAILED(
          Blame(*wrapper_, drawer_ != nullptr
                               ? wrapper_->Produce(key, wrapped_)
                               : wrapper_->IssueDataKey(key, wrapped_)));
      if (wrapped_.size != kWrappedBytes)
        return Outcome::Wrong("a wrapped data key has the wrong length");
      out[0] = static_cast<uint8_t>(wrapped_.iv_size);
      std::memcpy(out + 1, wrapped_.iv.data(), wrapped_.iv.size());
      std::memcpy(out + 1 + wrapped_.iv.size(), wrapped_.bytes().data(),
                  kWrappedBytes);
      out += kDocumentFraming;
      RETURN_IF_FAILED(Local(local_.SetKey(key)));
      for (size_t field = 0; field < fields_;
           ++field, input = input.subspan(field_bytes_)) {
        RETURN_IF_FAILED(Seal(kHeader, {}, out));
        RETURN_IF_FAILED(Seal({}, input.first(field_bytes_), out));
      }
    }
    output.size = out - output.storage.data();
    return {};
  }

  Outcome Consume(ByteView /*input*/, const Message& message) override {
    const uint8_t* in = message.bytes().data();
    opened_size_ = 0;
    for (size_t document = 0; document < documents_; ++document) {
      wrapped_.iv_size = in[0];
      std::memcpy(wrapped_.iv.data(), in + 1, wrapped_.iv.size());
      std::memcpy(wrapped_.storage.data(), in + 1 + wrapped_.iv.size(),
                  kWrappedBytes);
      wrapped_.offset = 0;
      wrapped_.size = kWrappedBytes;
      in += kDocumentFraming;
      RETURN_IF_FAILED(Blame(*wrapper_, wrapper_->Consume({}, wrapped_)));
      if (wrapper_->opened().size() != kKeyBytes)
        return Outcome::Wrong("an unwrapped data key has the wrong length");
      RETURN_IF_FAILED(Local(local_.SetKey(wrapper_->opened())));
      // Wipes the key, so that a call which writes nothing cannot pass next
      // time.
      RETURN_IF_FAILED(wrapper_->Confirm(wrapper_->opened(), wrapped_));
      for (size_t field = 0; field < fields_;
           ++field, in += kFieldFraming + field_bytes_) {
        const uint8_t* body = in + kIvBytes + kTagBytes;
        if (!local_
                 .Open(in, kHeader, {in + kIvBytes, kTagBytes},
                       opened_.data() + opened_size_)
                 .ok() ||
            !local_
                 .Open(body, {}, {body + kIvBytes, field_bytes_ + kTagBytes},
                       opened_.data() + opened_size_)
                 .ok()) {
          return Outcome::Wrong(
              "an unwrapped data key does not open its document");
        }
        opened_size_ += field_bytes_;
      }
    }
    return {};
  }

  ByteView Novelty(const Message& /*output*/) const override {
    return {keys_.storage.data(), kKeyBytes};
  }

  int64_t Calls() const override { return wrapper_->Calls(); }

  absl::Status Explain(Outcome outcome) const override {
    return blamed_ != nullptr ? blamed_->Explain(outcome)
                              : openssl::Explain(outcome);
  }

 private:
  Outcome Blame(const Primitive& part, Outcome outcome) {
    blamed_ = &part;
    return outcome;
  }

  Outcome Local(Outcome outcome) {
    blamed_ = nullptr;
    return outcome;
  }

  Outcome Seal(ByteView aad, ByteView plaintext, uint8_t*& out) {
    IvCounter::Iv iv;
    ivs_.Next(iv);
    std::memcpy(out, iv.data(), kIvBytes);
    const Outcome sealed =
        local_.Seal(iv.data(), aad, plaintext, out + kIvBytes);
    out += kIvBytes + plaintext.size() + kTagBytes;
    return sealed;
  }

  const size_t documents_;
  const size_t fields_;
  const size_t field_bytes_;
  const std::unique_ptr<Primitive> wrapper_;
  const std::unique_ptr<Primitive> drawer_;  // Null if the wrapper issues keys.
  openssl::Gcm local_;
  IvCounter ivs_;
  Message keys_;
  Message wrapped_;
  const Primitive* blamed_ = nullptr;
};

PrimitiveFactory Envelopes(const Task& task, const PrimitiveFactory& wrappers,
                           const PrimitiveFactory& drawers) {
  return [=](int worker) -> absl::StatusOr<std::unique_ptr<Primitive>> {
    ASSIGN_OR_RETURN(std::unique_ptr<Primitive> wrapper, wrappers(worker));
    std::unique_ptr<Primitive> drawer;
    if (drawers) {
      ASSIGN_OR_RETURN(drawer, drawers(worker));
    }
    ASSIGN_OR_RETURN(openssl::Gcm local,
                     openssl::Gcm::Create(Bytes(kKeyBytes), kIvBytes, ""));
    return std::make_unique<Envelope>(task, std::move(wrapper),
                                      std::move(drawer), std::move(local));
  };
}

// The source draws an intermediate key, wraps it and gives it back, once.
absl::StatusOr<Bytes> Lease(const Task& task, const Scheme& wrapping,
                            const Scheme& drawing) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Primitive> wrapper, wrapping.make(0));
  Bytes key(kKeyBytes);
  Message wrapped(MessageCapacity(task));
  if (wrapping.issues_data_keys) {
    RETURN_IF_ERROR(WithRetries(
        [&] { return wrapper->Explain(wrapper->IssueDataKey(key, wrapped)); }));
  } else {
    ASSIGN_OR_RETURN(const std::unique_ptr<Primitive> drawer, drawing.make(0));
    Message drawn(MessageCapacity(task));
    RETURN_IF_ERROR(ProduceOne(*drawer, key, drawn));
    key.assign(drawn.bytes().begin(), drawn.bytes().end());
    RETURN_IF_ERROR(ProduceOne(*wrapper, key, wrapped));
  }
  RETURN_IF_ERROR(ConsumeOne(*wrapper, key, wrapped));
  return key;
}

}  // namespace

absl::StatusOr<Scheme> EnvelopeScheme(
    const Task& task,
    const std::function<absl::StatusOr<Scheme>(const Task&)>& build) {
  ASSIGN_OR_RETURN(Scheme scheme, build(WrapperTask(task)));
  Scheme drawing;
  if (!scheme.issues_data_keys) {
    ASSIGN_OR_RETURN(drawing, build(DrawerTask(task)));
  }
  const PrimitiveFactory local_drawers =
      openssl::Primitives({.task = DrawerTask(task)});
  if (task.algorithm == "envelope-leased") {
    ASSIGN_OR_RETURN(const Proof proof, Verify(WrapperTask(task), scheme));
    ASSIGN_OR_RETURN(const Bytes leased, Lease(task, scheme, drawing));
    scheme.make = Envelopes(task,
                            openssl::Primitives({.task = WrapperTask(task),
                                                 .key = {.secret = leased}}),
                            local_drawers);
    scheme.reference = {};
    scheme.self_verified = proof.verified;
    scheme.in_process = true;
  } else {
    scheme.make = Envelopes(task, scheme.make, drawing.make);
    if (scheme.reference.make)
      scheme.reference.make =
          Envelopes(task, scheme.reference.make, local_drawers);
  }
  scheme.opens_every_output = false;
  scheme.caller_chooses_iv = false;  // The data keys must differ.
  scheme.input =
      std::make_shared<const Bytes>(RandomBytes(task.BytesPerRequest()));
  return scheme;
}

}  // namespace p11bench
