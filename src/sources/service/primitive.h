#ifndef P11BENCH_SRC_SOURCES_SERVICE_PRIMITIVE_H_
#define P11BENCH_SRC_SOURCES_SERVICE_PRIMITIVE_H_

#include <memory>
#include <optional>
#include <span>

#include "src/crypto/batch.h"
#include "src/crypto/primitive.h"
#include "src/sources/service/connection.h"
#include "src/sources/service/remote_key.h"

namespace p11bench::service {

// All that a service's primitive is made from, beside its connection.
struct Job {
  Task task;
  std::shared_ptr<const Bytes> aad;
  std::shared_ptr<const RemoteKeys> keys;
};

// Sends a request's items, be they one or a batch, in one call.
class ServicePrimitive : public Cipher<Primitive> {
 public:
  ServicePrimitive(Connection& connection, Job job);

  Outcome UseKey(size_t key) final;
  Outcome Produce(ByteView input, Message& output) final;
  Outcome Consume(ByteView input, const Message& message) final;
  Outcome ConsumeForgery(ByteView input, const Message& message) final;
  Outcome Confirm(ByteView input, const Message& message) final;
  void ExpectToOpen(size_t input_bytes) final;
  int64_t Calls() const final { return connection_.calls(); }
  absl::Status Explain(Outcome outcome) const override {
    return service::Explain(outcome);
  }

 protected:
  using Inputs = std::span<const ByteView>;

  virtual Outcome ProduceItems(Inputs inputs, std::span<Message> outputs) = 0;
  // A cipher passes each item's plaintext to AddOpened, in order.
  virtual Outcome ConsumeItems(Inputs inputs,
                               std::span<const Message> messages) = 0;

  Outcome AddOpened(std::optional<ByteView> plaintext);

  const Task& task() const { return job_.task; }
  ByteView aad() const { return *job_.aad; }
  const RemoteKey& key() const { return *key_; }

 private:
  Connection& connection_;
  const Job job_;
  const bool signs_;
  const RemoteKey* key_;
  std::optional<BatchItems> batch_;
};

// These fill an output from a reply, and judge what the reply lacks. A success
// proves nothing, so a ciphertext is held against its plaintext.
Outcome SetOutput(std::optional<ByteView> bytes, Message& output);
Outcome SetSealed(ByteView plaintext, std::optional<ByteView> iv,
                  std::optional<ByteView> ciphertext,
                  std::optional<ByteView> tag, Message& output);

inline constexpr size_t kTagBytes = 16;
inline constexpr char kLacksOutput[] =
    "a reply reported success and lacks its output";
inline constexpr char kNotEncrypted[] = "a ciphertext holds its plaintext";
inline constexpr char kGoodSignatureRefused[] =
    "a good signature was called invalid";

// The parts of what SetSealed made.
inline ByteView IvOf(const Message& message) {
  return {message.iv.data(), message.iv_size};
}
inline ByteView CiphertextOf(const Message& message) {
  return message.bytes().first(message.size - kTagBytes);
}
inline ByteView TagOf(const Message& message) {
  return message.bytes().last(kTagBytes);
}

// Fewer than 8 bytes can match by chance.
bool Reveals(ByteView ciphertext, ByteView plaintext);

}  // namespace p11bench::service

#endif  // P11BENCH_SRC_SOURCES_SERVICE_PRIMITIVE_H_
