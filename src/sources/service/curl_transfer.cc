#include <curl/curl.h>

#include <array>
#include <cstdlib>
#include <cstring>

#include "absl/strings/match.h"
#include "src/base/errors.h"
#include "src/sources/service/transfer.h"

namespace p11bench::service {
namespace {

struct CurlFree {
  void operator()(CURL* handle) const { curl_easy_cleanup(handle); }
  void operator()(curl_slist* list) const { curl_slist_free_all(list); }
};
using Headers = std::unique_ptr<curl_slist, CurlFree>;

Headers HeadersOf(const HttpSettings& settings, bool anonymous) {
  curl_slist* list =
      curl_slist_append(nullptr, "Content-Type: application/json");
  // Waiting for "100 Continue" would cost a round trip, and the other header
  // says nothing. But libcurl signs even a header that is switched off.
  if (settings.signing_scope.empty())
    list = curl_slist_append(curl_slist_append(list, "Expect:"), "Accept:");
  if (!settings.secret_header.empty() && !anonymous)
    list = curl_slist_append(list, settings.secret_header.c_str());
  return Headers(list);
}

class CurlTransfer final : public Transfer {
 public:
  CurlTransfer(Service& service, const HttpSettings& settings)
      : service_(service),
        origin_("https://" + service.endpoint.Authority()),
        peer_(service.endpoint.Authority() +
              (settings.proxy.empty() ? "" : " through " + settings.proxy)),
        headers_(HeadersOf(settings, false)),
        anonymous_headers_(HeadersOf(settings, true)) {
    Set(CURLOPT_NOSIGNAL, 1L);
    Set(CURLOPT_USERAGENT, "p11bench");
    Set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    Set(CURLOPT_SSLVERSION, long{CURL_SSLVERSION_TLSv1_2});
    // Both are set even when empty, so that no variable picks a proxy.
    Set(CURLOPT_PROXY, settings.proxy.c_str());
    Set(CURLOPT_NOPROXY, "");
    Set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    Set(CURLOPT_CONNECTTIMEOUT_MS, long{kConnectTimeout / kMillisecond});
    Set(CURLOPT_MAXAGE_CONN, 86'400L);
    Set(CURLOPT_UPLOAD_BUFFERSIZE, 16'384L);
    Set(CURLOPT_ERRORBUFFER, error_.data());
    // Each handle would read the authorities for itself.
    Set(CURLOPT_CAINFO, nullptr);
    Set(CURLOPT_CAPATH, nullptr);
    Set(CURLOPT_SSL_CTX_FUNCTION, &OnTlsContext);
    Set(CURLOPT_HEADERFUNCTION, &OnHeader);
    Set(CURLOPT_WRITEFUNCTION, &OnBody);
    Set(CURLOPT_XFERINFOFUNCTION, &OnProgress);
    Set(CURLOPT_NOPROGRESS, 0L);
    for (const CURLoption data : {CURLOPT_SSL_CTX_DATA, CURLOPT_HEADERDATA,
                                  CURLOPT_WRITEDATA, CURLOPT_XFERINFODATA})
      Set(data, this);
    if (settings.signing_scope.empty()) return;
    Set(CURLOPT_AWS_SIGV4, ("aws:amz:" + settings.signing_scope).c_str());
    Set(CURLOPT_USERNAME, settings.access_key_id.c_str());
    Set(CURLOPT_PASSWORD, settings.secret_key.c_str());
  }

  Outcome Exchange(const HttpRequest& request, HttpReply& reply) override {
    if (request.path != path_)
      Set(CURLOPT_URL, (origin_ + (path_ = request.path)).c_str());
    if (request.body.empty()) {
      Set(CURLOPT_HTTPGET, 1L);
    } else {
      Set(CURLOPT_POSTFIELDSIZE_LARGE,
          static_cast<curl_off_t>(request.body.size()));
      Set(CURLOPT_POSTFIELDS, request.body.data());
    }
    Set(CURLOPT_CUSTOMREQUEST, request.method);
    Set(CURLOPT_HTTPHEADER,
        (request.anonymous ? anonymous_headers_ : headers_).get());
    if (bad_option_ != CURLE_OK)
      return Fault(request.call, Meaning::kLost,
                   "libcurl lacks an option that is needed",
                   curl_easy_strerror(bad_option_));

    reply_ = &reply;
    reply.body.clear();
    received_ = 0;
    distrust_ = X509_V_OK;
    room_ = request.longest_reply > 0 ? request.longest_reply
                                      : LongestReply(request.body.size(), 1);
    const CURLcode code = curl_easy_perform(handle_.get());
    reply.new_connections = static_cast<int>(Get(CURLINFO_NUM_CONNECTS));
    reply.status = static_cast<int>(Get(CURLINFO_RESPONSE_CODE));
    return code == CURLE_OK ? Outcome{} : Failed(request.call, code);
  }

  int socket() const override {
    curl_socket_t active = CURL_SOCKET_BAD;
    curl_easy_getinfo(handle_.get(), CURLINFO_ACTIVESOCKET, &active);
    return active;
  }

 private:
  template <typename Value>
  void Set(CURLoption option, Value value) {
    if (const CURLcode code = curl_easy_setopt(handle_.get(), option, value);
        code != CURLE_OK)
      bad_option_ = code;
  }

  long Get(CURLINFO what) const {
    long value = 0;
    curl_easy_getinfo(handle_.get(), what, &value);
    return value;
  }

  Outcome Failed(const char* call, CURLcode code) const {
    const absl::string_view words = error_.data();
    if (received_ > room_ || code == CURLE_OUT_OF_MEMORY)
      return ReplyIsTooLong(call);
    if (code == CURLE_ABORTED_BY_CALLBACK) return ReplyNeverEnds(call);
    if (code == CURLE_COULDNT_RESOLVE_HOST ||
        code == CURLE_COULDNT_RESOLVE_PROXY || code == CURLE_OPERATION_TIMEDOUT)
      return CannotConnect(call, peer_, curl_easy_strerror(code));
    if (code == CURLE_COULDNT_CONNECT)
      return CannotConnect(
          call, peer_, std::strerror(static_cast<int>(Get(CURLINFO_OS_ERRNO))));
    if (Get(CURLINFO_HTTP_CONNECTCODE) >= 300)
      return CannotConnect(call, peer_, words);
    if (distrust_ != X509_V_OK)
      return service_.tls.Failed(call, X509_verify_cert_error_string(distrust_),
                                 true);
    if (code == CURLE_PEER_FAILED_VERIFICATION ||
        code == CURLE_SSL_CONNECT_ERROR || absl::StrContains(words, "alert"))
      return service_.tls.Failed(call, words,
                                 code == CURLE_PEER_FAILED_VERIFICATION);
    if (code == CURLE_UNSUPPORTED_PROTOCOL || code == CURLE_WEIRD_SERVER_REPLY)
      return Fault(call, Meaning::kUnreadable, "the reply is not HTTP");
    return received_ > 0 ? ReplyIsCutShort(call) : NoReply(call);
  }

  // False once the reply is too long.
  bool Take(size_t bytes) {
    if (received_ == 0) began_at_ = MonotonicNow();
    return (received_ += bytes) <= room_;
  }

  static CURLcode OnTlsContext(CURL* /*handle*/, void* context, void* self) {
    auto* const tls = static_cast<SSL_CTX*>(context);
    SSL_CTX_set_cert_verify_callback(tls, &OnChain, self);
    return static_cast<CurlTransfer*>(self)->service_.tls.CopyTo(tls)
               ? CURLE_OK
               : CURLE_SSL_CERTPROBLEM;
  }

  // OpenSSL's own check. libcurl does not always pass on why it failed.
  static int OnChain(X509_STORE_CTX* chain, void* self) {
    const int verified = X509_verify_cert(chain);
    static_cast<CurlTransfer*>(self)->distrust_ =
        X509_STORE_CTX_get_error(chain);
    return verified > 0 ? 1 : 0;
  }

  static size_t OnHeader(char* line, size_t /*one*/, size_t bytes, void* self) {
    CurlTransfer& transfer = *static_cast<CurlTransfer*>(self);
    // The connection can be asked only while it is at work.
    const curl_tlssessioninfo* tls = nullptr;
    if (auto& details = transfer.reply_->details;
        details.empty() &&
        curl_easy_getinfo(transfer.handle_.get(), CURLINFO_TLS_SSL_PTR, &tls) ==
            CURLE_OK &&
        tls->internals != nullptr) {
      details = DescribeTls(static_cast<const SSL*>(tls->internals));
      details["http_version"] = Scrubbed(
          absl::string_view(line, bytes).substr(0, sizeof("HTTP/1.1") - 1));
      details["library"] = "libcurl";
      details["library_version"] = curl_version_info(CURLVERSION_NOW)->version;
    }
    return transfer.Take(bytes) ? bytes : 0;
  }

  static size_t OnBody(char* data, size_t /*one*/, size_t bytes, void* self) {
    CurlTransfer& transfer = *static_cast<CurlTransfer*>(self);
    if (!transfer.Take(bytes)) return 0;
    transfer.reply_->body.append(data, bytes);
    return bytes;
  }

  static int OnProgress(void* self, curl_off_t /*to_get*/, curl_off_t /*got*/,
                        curl_off_t /*to_send*/, curl_off_t /*sent*/) {
    const CurlTransfer& transfer = *static_cast<CurlTransfer*>(self);
    return transfer.received_ > 0 && MonotonicNow() - transfer.began_at_ >
                                         TimeToFinishReply(transfer.received_)
               ? 1
               : 0;
  }

  Service& service_;
  const std::string origin_;
  const std::string peer_;
  const Headers headers_;
  const Headers anonymous_headers_;
  std::array<char, CURL_ERROR_SIZE> error_{};
  const std::unique_ptr<CURL, CurlFree> handle_{curl_easy_init()};
  CURLcode bad_option_ = CURLE_OK;
  std::string path_;

  // Of the request in hand.
  HttpReply* reply_ = nullptr;
  size_t received_ = 0;
  size_t room_ = 0;
  Nanos began_at_ = 0;
  int distrust_ = X509_V_OK;
};

}  // namespace

absl::Status Transfer::StartLibrary() {
  // libcurl would write what decrypts the traffic, secrets included, to a file.
  unsetenv("SSLKEYLOGFILE");
  if (curl_global_sslset(CURLSSLBACKEND_OPENSSL, nullptr, nullptr) !=
      CURLSSLSET_OK)
    return Failure(
        "this libcurl does not use OpenSSL, which p11bench needs of it; "
        "install libcurl4");
  const CURLcode code = curl_global_init(CURL_GLOBAL_DEFAULT);
  return code == CURLE_OK
             ? absl::OkStatus()
             : Failure("libcurl will not start: ", curl_easy_strerror(code));
}

std::unique_ptr<Transfer> Transfer::Create(Service& service,
                                           const HttpSettings& settings) {
  return std::make_unique<CurlTransfer>(service, settings);
}

}  // namespace p11bench::service
