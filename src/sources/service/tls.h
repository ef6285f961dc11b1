#ifndef P11BENCH_SRC_SOURCES_SERVICE_TLS_H_
#define P11BENCH_SRC_SOURCES_SERVICE_TLS_H_

#include <openssl/ssl.h>

#include <map>
#include <memory>
#include <string>

#include "src/base/operation.h"
#include "src/sources/spec.h"

namespace p11bench::service {

// Whom a source trusts and how it shows itself. Its files are read once, since
// the system's authorities alone take 50 ms and a megabyte.
class Tls {
 public:
  // From the options ca, cert and cert-key.
  absl::Status Load(const SourceSpec& spec);

  // It verifies the chain. The caller adds the host's name.
  SSL_CTX* context() const { return context_.get(); }
  // Gives another context the same authorities and certificate.
  bool CopyTo(SSL_CTX* other) const;

  // Names a failed handshake or a TLS alert, from OpenSSL's words for it.
  Outcome Failed(const char* call, absl::string_view words,
                 bool server_is_untrusted) const;

 private:
  struct Free {
    void operator()(SSL_CTX* context) const { SSL_CTX_free(context); }
  };

  std::unique_ptr<SSL_CTX, Free> context_;
};

// For a source's details.
std::map<std::string, std::string> DescribeTls(const SSL* connection);

// OpenSSL's words for this thread's first error, which is then cleared.
std::string TakeTlsError();

}  // namespace p11bench::service

#endif  // P11BENCH_SRC_SOURCES_SERVICE_TLS_H_
