#include "src/crypto/bytes.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include <cstdio>
#include <cstdlib>

namespace p11bench {

Bytes RandomBytes(size_t size) {
  Bytes bytes(size);
  if (size > 0 && RAND_bytes(bytes.data(), static_cast<int>(size)) != 1) {
    // Going on would repeat IVs.
    std::fputs("p11bench: OpenSSL's random generator failed\n", stderr);
    std::abort();
  }
  return bytes;
}

Fingerprint Fingerprint::Of(Method method, ByteView secret) {
  Fingerprint print{.method = method};
  if (method == Method::kHmac) {
    HMAC(EVP_sha256(), secret.data(), static_cast<int>(secret.size()),
         kZeroBlock.data(), kZeroBlock.size(), print.bytes.data(), nullptr);
  } else if (method == Method::kAes) {
    const EVP_CIPHER* cipher = secret.size() == 16   ? EVP_aes_128_ecb()
                               : secret.size() == 24 ? EVP_aes_192_ecb()
                                                     : EVP_aes_256_ecb();
    EVP_CIPHER_CTX* context = EVP_CIPHER_CTX_new();
    int written = 0;
    EVP_EncryptInit_ex2(context, cipher, secret.data(), nullptr, nullptr);
    EVP_EncryptUpdate(context, print.bytes.data(), &written, kZeroBlock.data(),
                      kZeroBlock.size());
    EVP_CIPHER_CTX_free(context);
  } else if (secret.size() == print.bytes.size()) {
    std::memcpy(print.bytes.data(), secret.data(), secret.size());
  } else {
    SHA256(secret.data(), secret.size(), print.bytes.data());
  }
  return print;
}

}  // namespace p11bench
