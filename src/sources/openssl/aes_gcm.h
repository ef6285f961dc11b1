#ifndef P11BENCH_SRC_SOURCES_OPENSSL_AES_GCM_H_
#define P11BENCH_SRC_SOURCES_OPENSSL_AES_GCM_H_

#include <openssl/core_names.h>

#include <array>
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
  // The tag as a parameter, which is cheaper than EVP_CIPHER_CTX_ctrl.
  std::array<OSSL_PARAM, 2> tag_ = {
      {OSSL_PARAM_octet_string(OSSL_CIPHER_PARAM_AEAD_TAG, nullptr, kTagBytes),
       OSSL_PARAM_END}};
};

}  // namespace p11bench::openssl

#endif  // P11BENCH_SRC_SOURCES_OPENSSL_AES_GCM_H_
