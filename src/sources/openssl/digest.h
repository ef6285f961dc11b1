#ifndef P11BENCH_SRC_SOURCES_OPENSSL_DIGEST_H_
#define P11BENCH_SRC_SOURCES_OPENSSL_DIGEST_H_

#include <array>
#include <string>

#include "absl/status/statusor.h"
#include "src/crypto/chunker.h"
#include "src/model/task.h"
#include "src/sources/openssl/common.h"

namespace p11bench::openssl {

// A digest task's own hash, or the one that RSA and ECDSA signatures are made
// over: SHA-256, or what suits the curve. The client computes that, whichever
// source then signs.
class Digester {
 public:
  static std::string NameFor(const Task& task);
  static absl::StatusOr<Digester> For(const Task& task,
                                      const std::string& properties = "");

  // Writes size() bytes.
  Outcome Hash(ByteView input, uint8_t* out);

  size_t size() const { return size_; }
  const EVP_MD* algorithm() const { return algorithm_.get(); }

 private:
  Owned<EVP_MD> algorithm_;
  Owned<EVP_MD_CTX> context_;
  size_t size_ = 0;
  Chunker chunker_;
};

}  // namespace p11bench::openssl

#endif  // P11BENCH_SRC_SOURCES_OPENSSL_DIGEST_H_
