// Ownership and errors for libcrypto.

#ifndef P11BENCH_SRC_SOURCES_OPENSSL_COMMON_H_
#define P11BENCH_SRC_SOURCES_OPENSSL_COMMON_H_

#include <openssl/evp.h>

#include <memory>
#include <string>

#include "absl/status/status.h"
#include "src/base/operation.h"
#include "src/crypto/primitive.h"

namespace p11bench::openssl {

struct Free {
  void operator()(EVP_CIPHER* cipher) const { EVP_CIPHER_free(cipher); }
  void operator()(EVP_CIPHER_CTX* context) const {
    EVP_CIPHER_CTX_free(context);
  }
  void operator()(EVP_MAC* mac) const { EVP_MAC_free(mac); }
  void operator()(EVP_MAC_CTX* context) const { EVP_MAC_CTX_free(context); }
  void operator()(EVP_MD* digest) const { EVP_MD_free(digest); }
  void operator()(EVP_MD_CTX* context) const { EVP_MD_CTX_free(context); }
  void operator()(EVP_PKEY* key) const { EVP_PKEY_free(key); }
  void operator()(EVP_PKEY_CTX* context) const { EVP_PKEY_CTX_free(context); }
  void operator()(BIGNUM* number) const { BN_free(number); }
};

template <typename T>
using Owned = std::unique_ptr<T, Free>;

// Takes this thread's last error.
Outcome Failed(const char* call);

// Calls a function that returns a positive number on success.
#define OPENSSL_CALL(function, ...)      \
  (function(__VA_ARGS__) > 0 ? Outcome{} \
                             : ::p11bench::openssl::Failed(#function))

absl::Status Explain(Outcome outcome);

// For set-up, where a failure means that this library or provider lacks the
// algorithm.
absl::Status Lacks(const std::string& what);

#define OPENSSL_SET_UP(function, ...)       \
  RETURN_IF_ERROR(function(__VA_ARGS__) > 0 \
                      ? absl::OkStatus()    \
                      : ::p11bench::openssl::Lacks(#function))

// Null for no property query, as OpenSSL wants it.
inline const char* Query(const std::string& properties) {
  return properties.empty() ? nullptr : properties.c_str();
}

// A context for the named cipher, without padding. `key` may be null.
absl::StatusOr<Owned<EVP_CIPHER_CTX>> NewCipher(const std::string& name,
                                                const uint8_t* key,
                                                bool encrypt,
                                                const std::string& properties);

class OpensslPrimitive : public Primitive {
 public:
  absl::Status Explain(Outcome outcome) const override {
    return openssl::Explain(outcome);
  }
};

}  // namespace p11bench::openssl

#endif  // P11BENCH_SRC_SOURCES_OPENSSL_COMMON_H_
