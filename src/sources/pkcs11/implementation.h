// What an algorithm's file is given, and builds on.

#ifndef P11BENCH_SRC_SOURCES_PKCS11_IMPLEMENTATION_H_
#define P11BENCH_SRC_SOURCES_PKCS11_IMPLEMENTATION_H_

#include <array>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "src/base/errors.h"
#include "src/crypto/variant_search.h"
#include "src/sources/key_source.h"
#include "src/sources/openssl/implementation.h"
#include "src/sources/pkcs11/key_store.h"
#include "src/sources/pkcs11/multi_part.h"

namespace p11bench::pkcs11 {

class Visitor;

struct Context {
  const SourceSpec& spec;
  Token& token;
  KeyStore& keys;
  Visitor& visitor;
  SchemeSource& source;
};

// Most algorithms give a scheme. One that is no pair of operations prepares
// itself.
struct Implementation {
  absl::StatusOr<Scheme> (*build)(const Context&, const Task&) = nullptr;
  absl::StatusOr<PreparedTask> (*prepare)(const Context&,
                                          const Task&) = nullptr;
};

// Null if there is none.
const Implementation* FindImplementation(const std::string& algorithm);

class TokenPrimitive : public Primitive {
 public:
  TokenPrimitive(Session& session, const CaseKey& key)
      : session_(session),
        public_key_(key.public_half),
        private_key_(key.private_half),
        ring_(key.ring) {}

  void set_chunker(Chunker chunker) { chunker_ = std::move(chunker); }

  Outcome UseKey(size_t key) override;
  Outcome Release() override;
  int64_t Calls() const override { return session_.round_trips(); }
  absl::Status Explain(Outcome outcome) const override;

 protected:
  // In one call, or in chunks.
  Outcome Encrypt(CK_MECHANISM mechanism, CK_OBJECT_HANDLE key, ByteView in,
                  std::span<uint8_t> out, size_t& size) {
    return chunker_.is_on()
               ? CipherInParts(session_, chunker_, /*encrypt=*/true, mechanism,
                               key, in, out, size)
               : session_.Encrypt(mechanism, key, in, out, size);
  }
  Outcome Decrypt(CK_MECHANISM mechanism, CK_OBJECT_HANDLE key, ByteView in,
                  std::span<uint8_t> out, size_t& size) {
    return chunker_.is_on()
               ? CipherInParts(session_, chunker_, /*encrypt=*/false, mechanism,
                               key, in, out, size)
               : session_.Decrypt(mechanism, key, in, out, size);
  }

  // The place for a request's next new key. Release destroys it.
  OwnedObject& NextObject() { return made_[made_count_++]; }

  // Runs `call` with the place for a new secret key's handle.
  template <typename Call>
  Outcome MakeObject(KeyTemplate& from, Call call) {
    return NextObject().Make(
        from, [&](CK_OBJECT_HANDLE& handle, auto&) { return call(handle); });
  }
  CK_OBJECT_HANDLE last_made(
      OwnedObject::Half half = OwnedObject::kMain) const {
    return made_[made_count_ - 1].handle(half);
  }

  Session& session_;
  KeyRef public_key_;
  KeyRef private_key_;
  Chunker chunker_;

 private:
  const std::shared_ptr<KeyRing> ring_;
  std::array<OwnedObject, 2> made_{OwnedObject(session_),
                                   OwnedObject(session_)};
  size_t made_count_ = 0;
};

void AddMethod(const Method& method, Scheme& scheme);

// A scheme whose workers are T(session, key, settings), checked against OpenSSL
// as far as that knows the key. `recipe` gives what else OpenSSL needs.
void SetReference(const CaseKey& key, openssl::Recipe recipe, Scheme& scheme);

template <typename T, typename Settings>
Scheme NewScheme(const Context& context, const openssl::Recipe& recipe,
                 const CaseKey& key, const Settings& settings) {
  Scheme scheme;
  scheme.make = [&token = context.token, key, settings, task = recipe.task](
                    int worker) -> absl::StatusOr<std::unique_ptr<Primitive>> {
    auto primitive = std::make_unique<T>(token.session(worker), key, settings);
    primitive->set_chunker(Chunker(task));
    return primitive;
  };
  scheme.input =
      std::make_shared<const Bytes>(RandomBytes(recipe.task.InputBytes()));
  if (key.ring != nullptr)
    scheme.add_key = [ring = key.ring](size_t index) {
      return ring->add(index);
    };
  SetReference(key, recipe, scheme);
  AddMethod(key.method, scheme);
  return scheme;
}

// A cipher whose input the chunker repeats. T itself sees an empty one.
template <typename T>
class Streamed final : public T {
 public:
  using T::T;

  Outcome Produce(ByteView input, Message& output) override {
    this->chunker_.Repeat(input);
    RETURN_IF_FAILED(T::Produce({}, output));
    output.secret = this->chunker_.sum();
    return {};
  }
  Outcome Consume(ByteView input, const Message& message) override {
    this->chunker_.Repeat(input);
    return T::Consume({}, message);
  }
  Outcome Confirm(ByteView /*input*/, const Message& message) override {
    return this->opened().empty() && this->chunker_.sum() == message.secret
               ? Outcome{}
               : Outcome::Wrong(kWrongStream);
  }
};

// NewScheme, for a cipher that may have to stream.
template <typename T, typename Settings>
absl::StatusOr<Scheme> NewCipherScheme(const Context& context,
                                       const openssl::Recipe& recipe,
                                       const CaseKey& key,
                                       const Settings& settings) {
  if (!recipe.task.is_streamed())
    return NewScheme<T>(context, recipe, key, settings);
  if (!key.known)
    return Unsupported(
        "a payload over 64MiB is not kept, so it can be checked only with a "
        "key that OpenSSL knows");
  return NewScheme<Streamed<T>>(context, recipe, key, settings);
}

}  // namespace p11bench::pkcs11

#endif  // P11BENCH_SRC_SOURCES_PKCS11_IMPLEMENTATION_H_
