// What a source supplies for an algorithm. Checking and timing are built on
// these, once, for every algorithm and source.

#ifndef P11BENCH_SRC_CRYPTO_PRIMITIVE_H_
#define P11BENCH_SRC_CRYPTO_PRIMITIVE_H_

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "src/base/operation.h"
#include "src/crypto/bytes.h"
#include "src/model/task.h"
#include "src/model/verified.h"

namespace p11bench {

// A ciphertext, wrapped key or signature, in the form that every source reads.
struct Message {
  explicit Message(size_t capacity) : storage(capacity) {}

  ByteView bytes() const { return {storage.data() + offset, size}; }

  Bytes storage;
  size_t offset = 0;
  size_t size = 0;
  IvCounter::Iv iv{};
  size_t iv_size = 0;
  Fingerprint secret;  // What a KEM's ciphertext holds, or a stream's sum.
  size_t key = 0;      // Among the scheme's.
};

// Room for any message of this task.
size_t MessageCapacity(const Task& task);

// One worker's means to do one algorithm. Nothing here allocates, unless it
// speaks to a service.
class alignas(kCacheLine) Primitive {
 public:
  virtual ~Primitive() = default;

  // Chooses among the scheme's keys, if it has several. The first is in use at
  // the start.
  virtual Outcome UseKey(size_t /*key*/) { return {}; }
  // Timed: encrypts, wraps, signs, derives or generates. CBC takes the IV that
  // `output` comes with, so that its result can be compared.
  virtual Outcome Produce(ByteView input, Message& output) = 0;

  // Timed, if the scheme `issues_data_keys`: one call draws a key and wraps it.
  virtual Outcome IssueDataKey(std::span<uint8_t> /*key*/,
                               Message& /*wrapped*/) {
    return {};
  }

  // Untimed, after a good Produce: examines the objects that it made.
  virtual Outcome Settle(Message& /*output*/) { return {}; }

  // Timed: decrypts, unwraps or verifies a message made from `input`.
  virtual Outcome Consume(ByteView /*input*/, const Message& /*message*/) {
    return {};
  }

  // Untimed: the same, for a message that the source must refuse.
  virtual Outcome ConsumeForgery(ByteView input, const Message& message) {
    return Consume(input, message);
  }

  // Untimed, after a good Consume: was its result right?
  virtual Outcome Confirm(ByteView /*input*/, const Message& /*message*/) {
    return {};
  }

  // Untimed, after either, good or not: destroys the objects that it made.
  virtual Outcome Release() { return {}; }

  // Must come before the first Consume.
  virtual void ExpectToOpen(size_t /*input_bytes*/) {}

  // What the last Consume decrypted, if it is a cipher.
  virtual ByteView opened() const { return {}; }

  // The part of the last Produce's output that chance must keep from repeating.
  virtual ByteView Novelty(const Message& output) const {
    return output.bytes().last(std::min<size_t>(output.size, 16));
  }

  // Calls that have done work at the source so far.
  virtual int64_t Calls() const { return 0; }

  virtual absl::Status Explain(Outcome outcome) const = 0;
};

// Makes a primitive whose Consume yields plaintext.
template <typename Base>
class Cipher : public Base {
 public:
  using Base::Base;

  Outcome Confirm(ByteView input, const Message& /*message*/) override {
    if (!SameBytes(opened(), input))
      return Outcome::Wrong("a decryption differs from the plaintext");
    // A call that claims success and writes nothing must not pass next time.
    std::memset(opened_.data(), 0, opened_size_);
    if (!input.empty()) opened_[0] = ~input[0];
    return {};
  }

  // The slack is for modules that want room for a whole block or modulus.
  void ExpectToOpen(size_t input_bytes) override {
    opened_.resize(input_bytes + 640);
  }

  ByteView opened() const override { return {opened_.data(), opened_size_}; }

 protected:
  Bytes opened_;
  size_t opened_size_ = 0;
};

using PrimitiveFactory =
    std::function<absl::StatusOr<std::unique_ptr<Primitive>>(int worker)>;

// One way for a source to do a task, with its keys made.
struct Scheme {
  // OpenSSL, holding as much of the same key as can be known.
  struct Reference {
    PrimitiveFactory make;
    bool produces = false;
    bool consumes = false;
  };

  PrimitiveFactory make;
  Reference reference;
  // For a task with many keys: makes the key with this index, from 1 up. All
  // come before the `make` of any primitive that uses them.
  std::function<absl::Status(size_t key)> add_key;
  std::shared_ptr<const Bytes> input;  // The payload of every request.
  std::map<std::string, std::string> variant, fallbacks;  // As in a Method.
  // What `verified` says if the scheme has its own check and no reference.
  Verified self_verified = Verified::kNone;
  bool makes_objects = false;   // Settle, Confirm and Release call the source.
  int check_calls = 0;          // That Settle or Confirm costs the source.
  bool input_is_fixed = false;  // Produce ignores the one that it is given.
  bool length_varies = false;
  size_t standard_bytes =
      0;  // Of an output, if OpenSSL may not be able to make one.
  bool caller_chooses_iv = false;  // So it is not the source's to repeat.
  bool in_process = false;  // Requests only compute, on the calling thread.
  // The reference is so quick beside a request that no output need wait.
  bool opens_every_output = false;
  bool issues_data_keys = false;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_CRYPTO_PRIMITIVE_H_
