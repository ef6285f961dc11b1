#include "src/sources/service/tls.h"

#include <openssl/err.h>

#include <cstring>

#include "src/base/errors.h"
#include "src/base/text.h"
#include "src/sources/service/fault.h"

namespace p11bench::service {
namespace {

absl::Status CannotLoad(const char* option, const std::string& path,
                        const char* wanted) {
  const std::string reason = TakeTlsError();
  return UsageError("cannot use ", option, " ", Quoted(path), " (", reason,
                    "); it must be ", wanted);
}

}  // namespace

absl::Status Tls::Load(const SourceSpec& spec) {
  context_.reset(SSL_CTX_new(TLS_client_method()));
  SSL_CTX* const context = context_.get();
  if (context == nullptr)
    return Failure("OpenSSL has no TLS: ", TakeTlsError());
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  // Or OpenSSL would ask the terminal for a passphrase.
  SSL_CTX_set_default_passwd_cb(context,
                                [](char*, int, int, void*) { return -1; });

  if (const std::string ca = spec.Option("ca"); ca.empty()) {
    SSL_CTX_set_default_verify_paths(context);
  } else if (SSL_CTX_load_verify_file(context, ca.c_str()) != 1) {
    return CannotLoad("ca", ca, "a PEM file of certificates");
  }
  // What the user names is trusted, whether or not it is a root.
  X509_STORE_set_flags(SSL_CTX_get_cert_store(context),
                       X509_V_FLAG_PARTIAL_CHAIN);
  ERR_clear_error();

  const std::string cert = spec.Option("cert");
  const std::string key = spec.Option("cert-key");
  if (cert.empty())
    return key.empty()
               ? absl::OkStatus()
               : UsageError("cert-key needs the option cert, its certificate");
  if (SSL_CTX_use_certificate_chain_file(context, cert.c_str()) != 1)
    return CannotLoad("cert", cert, "a PEM file with the client's certificate");
  if (SSL_CTX_use_PrivateKey_file(context, (key.empty() ? cert : key).c_str(),
                                  SSL_FILETYPE_PEM) == 1 &&
      SSL_CTX_check_private_key(context) == 1)
    return absl::OkStatus();
  return key.empty() ? UsageError("cert ", Quoted(cert),
                                  " holds no private key that can be used; "
                                  "name its file with cert-key")
                     : CannotLoad("cert-key", key,
                                  "a PEM file with that certificate's private "
                                  "key, and no passphrase");
}

bool Tls::CopyTo(SSL_CTX* other) const {
  SSL_CTX_set1_cert_store(other, SSL_CTX_get_cert_store(context()));
  X509* const certificate = SSL_CTX_get0_certificate(context());
  STACK_OF(X509)* chain = nullptr;
  SSL_CTX_get0_chain_certs(context(), &chain);
  return certificate == nullptr ||
         SSL_CTX_use_cert_and_key(other, certificate,
                                  SSL_CTX_get0_privatekey(context()), chain,
                                  1) == 1;
}

Outcome Tls::Failed(const char* call, absl::string_view words,
                    bool server_is_untrusted) const {
  if (server_is_untrusted)
    return Fault(call, Meaning::kLost,
                 "the service's certificate is not trusted; name its authority "
                 "with the option ca, and the host as the certificate does",
                 words);
  const auto says = [&](const char* text) {
    return absl::StrContains(words, text);
  };
  if (!says("alert") ||
      !(says("certificate") || says("unknown ca") || says("access denied") ||
        says("handshake failure") || says("decrypt error")))
    return Fault(call, Meaning::kUnanswered, "TLS failed", words);
  return SSL_CTX_get0_certificate(context()) != nullptr
             ? Fault(call, Meaning::kRefused, "the client's certificate", words)
             : Fault(call, Meaning::kLost,
                     "the service may want a client's certificate; give the "
                     "options cert and cert-key",
                     words);
}

std::map<std::string, std::string> DescribeTls(const SSL* connection) {
  return {{"tls_version", SSL_get_version(connection)},
          {"tls_cipher", SSL_get_cipher_name(connection)}};
}

std::string TakeTlsError() {
  const auto error = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(error)) return std::strerror(ERR_GET_REASON(error));
  const char* const reason = ERR_reason_error_string(error);
  return reason != nullptr ? reason : "no reason was given";
}

}  // namespace p11bench::service
