// Wrapping a known key and unwrapping it, with one mechanism.

#ifndef P11BENCH_SRC_SOURCES_PKCS11_KEY_WRAP_H_
#define P11BENCH_SRC_SOURCES_PKCS11_KEY_WRAP_H_

#include <memory>
#include <vector>

#include "src/sources/pkcs11/implementation.h"
#include "src/sources/pkcs11/result_key.h"

namespace p11bench::pkcs11 {

// The payload of a wrap, as bytes and as a session key that goes with it.
struct WrapTarget {
  // Unwrapping needs no key on the token, unless it must make its own message.
  static absl::StatusOr<std::shared_ptr<WrapTarget>> Create(
      const Context& context, size_t bytes, bool on_token_too);

  CK_OBJECT_HANDLE handle() const {
    return key.object != nullptr ? key.object->handle() : CK_INVALID_HANDLE;
  }

  std::shared_ptr<const Bytes> secret;
  KeyStore::NewKey key;
};

struct WrapSettings {
  CK_MECHANISM_TYPE mechanism = 0;
  OaepParameters oaep{};  // For the RSA mechanisms.
  std::shared_ptr<WrapTarget> target{};
  ResultKey result{};
};

class KeyWrap : public TokenPrimitive {
 public:
  KeyWrap(Session& session, const CaseKey& key, const WrapSettings& settings);

  Outcome Produce(ByteView input, Message& output) override;
  Outcome Consume(ByteView input, const Message& message) override;
  Outcome Confirm(ByteView input, const Message& message) override;

 protected:
  CK_MECHANISM WrapMechanism();

  WrapSettings settings_;

 private:
  RsaAesWrapParameters rsa_aes_{};
};

// The ways to ask for the unwrapped key; one, if the case never unwraps.
std::vector<ResultKey> UnwrapWays(const Context& context, const Task& task,
                                  const CaseKey& key);

template <typename T, typename Settings>
Scheme NewWrapScheme(const Context& context, const Task& task,
                     const CaseKey& key, const Settings& settings) {
  Scheme scheme = NewScheme<T>(context, {task}, key, settings);
  scheme.input = settings.target->secret;
  scheme.input_is_fixed = !scheme.reference.produces;
  scheme.makes_objects = task.Consumes();
  scheme.check_calls = task.Consumes() ? 1 : 0;
  AddMethod(settings.target->key.method, scheme);
  return task.Consumes() ? settings.result.Described(std::move(scheme))
                         : scheme;
}

// Tries `mechanism` with each of those ways.
void TryWrap(const Context& context, const Task& task, const CaseKey& key,
             WrapSettings settings, const std::string& name,
             VariantSearch::Kind kind, VariantSearch& variants);

absl::StatusOr<std::shared_ptr<WrapTarget>> TargetFor(const Context& context,
                                                      const Task& task,
                                                      const CaseKey& key);

}  // namespace p11bench::pkcs11

#endif  // P11BENCH_SRC_SOURCES_PKCS11_KEY_WRAP_H_
