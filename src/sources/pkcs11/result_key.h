#ifndef P11BENCH_SRC_SOURCES_PKCS11_RESULT_KEY_H_
#define P11BENCH_SRC_SOURCES_PKCS11_RESULT_KEY_H_

#include <vector>

#include "src/crypto/variant_search.h"
#include "src/sources/pkcs11/implementation.h"

namespace p11bench::pkcs11 {

// A way to ask for the secret key that a request makes (by unwrapping, deriving
// or decapsulating), and then to learn whether it is the right one.
struct ResultKey {
  // The ways worth trying, best first. `uses` are what the key is for, if not
  // just to be checked.
  static std::vector<ResultKey> Ways(const Context& context, Origin origin,
                                     size_t bytes, bool may_be_aes,
                                     const KeyStore::Uses& uses = {});

  // Untimed, and so it rides out sporadic errors.
  Outcome TakeFingerprint(Session& session, CK_OBJECT_HANDLE key,
                          Fingerprint& print);

  // Adds how the key is asked for, if that is unusual.
  Scheme Described(Scheme scheme) const;

  KeyTemplate key_template;
  Fingerprint::Method method = Fingerprint::Method::kValue;
  Bytes scratch;
  // A generic secret's length is up to the module, unless it is stated.
  VariantSearch::Kind kind = VariantSearch::kStandard;
};

inline bool IsAesSize(size_t bytes) {
  return bytes == 16 || bytes == 24 || bytes == 32;
}

}  // namespace p11bench::pkcs11

#endif  // P11BENCH_SRC_SOURCES_PKCS11_RESULT_KEY_H_
