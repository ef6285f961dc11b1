#include "src/sources/openssl/digest.h"

namespace p11bench::openssl {

std::string Digester::NameFor(const Task& task) {
  return task.parameter_set == "P-384"   ? "sha384"
         : task.parameter_set == "P-521" ? "sha512"
                                         : "sha256";
}

absl::StatusOr<Digester> Digester::For(const Task& task) {
  Digester digester;
  digester.algorithm_.reset(
      EVP_MD_fetch(nullptr, NameFor(task).c_str(), nullptr));
  if (digester.algorithm_ == nullptr) return Lacks(NameFor(task));
  digester.context_.reset(EVP_MD_CTX_new());
  digester.size_ = EVP_MD_get_size(digester.algorithm());
  return digester;
}

Outcome Digester::Hash(ByteView input, uint8_t* out) {
  RETURN_IF_FAILED(
      OPENSSL_CALL(EVP_DigestInit_ex2, context_.get(), algorithm(), nullptr));
  RETURN_IF_FAILED(OPENSSL_CALL(EVP_DigestUpdate, context_.get(), input.data(),
                                input.size()));
  return OPENSSL_CALL(EVP_DigestFinal_ex, context_.get(), out, nullptr);
}

}  // namespace p11bench::openssl
