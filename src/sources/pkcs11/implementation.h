// What an algorithm's file is given, and builds on.

#ifndef P11BENCH_SRC_SOURCES_PKCS11_IMPLEMENTATION_H_
#define P11BENCH_SRC_SOURCES_PKCS11_IMPLEMENTATION_H_

#include <array>
#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "src/crypto/variant_search.h"
#include "src/sources/key_source.h"
#include "src/sources/openssl/implementation.h"
#include "src/sources/pkcs11/key_store.h"

namespace p11bench::pkcs11 {

struct Context {
  const SourceSpec& spec;
  Token& token;
  KeyStore& keys;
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
        private_key_(key.private_half) {}

  Outcome Release() override;
  int64_t Calls() const override { return session_.round_trips(); }
  absl::Status Explain(Outcome outcome) const override;

 protected:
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

 private:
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
  scheme.make = [&token = context.token, key, settings](
                    int worker) -> absl::StatusOr<std::unique_ptr<Primitive>> {
    return std::make_unique<T>(token.session(worker), key, settings);
  };
  scheme.input =
      std::make_shared<const Bytes>(RandomBytes(recipe.task.payload_bytes));
  SetReference(key, recipe, scheme);
  AddMethod(key.method, scheme);
  return scheme;
}

}  // namespace p11bench::pkcs11

#endif  // P11BENCH_SRC_SOURCES_PKCS11_IMPLEMENTATION_H_
