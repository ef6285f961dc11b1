#include "src/sources/openssl/common.h"

#include <openssl/crypto.h>
#include <openssl/err.h>

#include "src/base/errors.h"
#include "src/base/status_macros.h"

namespace p11bench::openssl {

Outcome Failed(const char* call) {
  const uint64_t code = ERR_peek_last_error();
  ERR_clear_error();
  return {call, code != 0 ? code : 1};
}

absl::Status Explain(Outcome outcome) {
  if (outcome.is_own()) return outcome.ExplainOwn();
  const char* reason =
      outcome.code == 1 ? nullptr : ERR_reason_error_string(outcome.code);
  return Failure(outcome.call, ": ", reason != nullptr ? reason : "failed");
}

absl::Status Lacks(const std::string& what) {
  return Unsupported("OpenSSL ", OpenSSL_version(OPENSSL_VERSION_STRING), ": ",
                     Explain(Failed(what.c_str())));
}

absl::StatusOr<Owned<EVP_CIPHER_CTX>> NewCipher(const std::string& name,
                                                const uint8_t* key,
                                                bool encrypt,
                                                const std::string& properties) {
  const Owned<EVP_CIPHER> cipher(
      EVP_CIPHER_fetch(nullptr, name.c_str(), Query(properties)));
  if (cipher == nullptr) return Lacks(name);
  Owned<EVP_CIPHER_CTX> context(EVP_CIPHER_CTX_new());
  OPENSSL_SET_UP(EVP_CipherInit_ex2, context.get(), cipher.get(), key, nullptr,
                 encrypt ? 1 : 0, nullptr);
  const int mode = EVP_CIPHER_get_mode(cipher.get());
  if (mode == EVP_CIPH_CBC_MODE || mode == EVP_CIPH_ECB_MODE)
    EVP_CIPHER_CTX_set_padding(context.get(), 0);
  return context;
}

}  // namespace p11bench::openssl
