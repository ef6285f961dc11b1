#ifndef P11BENCH_SRC_SOURCES_OPENSSL_AES_GCM_H_
#define P11BENCH_SRC_SOURCES_OPENSSL_AES_GCM_H_

#include <string>

#include "absl/status/statusor.h"
#include "src/sources/openssl/common.h"

namespace p11bench::openssl {

// AES-GCM on one context, whose key schedule is kept between messages.
class Gcm {
 public:
  static constexpr size_t kTagBytes = 16;

  static absl::StatusOr<Gcm> Create(ByteView key, size_t iv_bytes,
                                    const std::string& properties);

  // The new key must be as long as the first.
  Outcome SetKey(ByteView key);

  // Writes the ciphertext, then the tag.
  Outcome Seal(const uint8_t* iv, ByteView aad, ByteView plaintext,
               uint8_t* out);
  Outcome Open(const uint8_t* iv, ByteView aad, ByteView sealed, uint8_t* out);

 private:
  Owned<EVP_CIPHER_CTX> context_;
};

}  // namespace p11bench::openssl

#endif  // P11BENCH_SRC_SOURCES_OPENSSL_AES_GCM_H_
