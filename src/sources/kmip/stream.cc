#include "src/sources/kmip/stream.h"

#include <netdb.h>
#include <openssl/err.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>
#include <string>
#include <utility>

#include "src/sources/kmip/ttlv.h"

namespace p11bench::kmip {

Outcome Stream::Connect(const char* call) {
  const service::Endpoint& endpoint = service_.endpoint;
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (const int error =
          getaddrinfo(endpoint.host.c_str(),
                      std::to_string(endpoint.port).c_str(), &hints, &found);
      error != 0)
    return service::CannotConnect(call, endpoint.Authority(),
                                  gai_strerror(error));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> addresses(found,
                                                                 &freeaddrinfo);
  int error = 0;
  for (const addrinfo* address = found; address != nullptr;
       address = address->ai_next) {
    socket_ = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const timeval patience{service::kConnectTimeout / kSecond, 0};
    if (socket_ >= 0 &&
        setsockopt(socket_, SOL_SOCKET, SO_SNDTIMEO, &patience,
                   sizeof(patience)) == 0 &&
        connect(socket_, address->ai_addr, address->ai_addrlen) == 0 &&
        BIO_set_tcp_ndelay(socket_, 1) == 1 && BIO_socket_nbio(socket_, 1) == 1)
      return {};
    error = errno == EINPROGRESS ? ETIMEDOUT : errno;
    Close();
  }
  return service::CannotConnect(call, endpoint.Authority(),
                                std::strerror(error));
}

Outcome Stream::Open(const char* call) {
  Close();
  RETURN_IF_FAILED(Connect(call));
  const std::string& host = service_.endpoint.host;
  tls_ = SSL_new(service_.tls.context());
  if (tls_ == nullptr || SSL_set_fd(tls_, socket_) != 1)
    return Broken(call, SSL_ERROR_SSL, {});
  SSL_set_read_ahead(tls_, 1);
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls_), host.c_str()) != 1 &&
      (SSL_set1_host(tls_, host.c_str()) != 1 ||
       SSL_set_tlsext_host_name(tls_, host.c_str()) != 1))
    return Broken(call, SSL_ERROR_SSL, {});
  const int error = Finish([this] { return SSL_connect(tls_); },
                           MonotonicNow() + service::kConnectTimeout);
  if (error == 0) return {};
  return Broken(
      call, error,
      error == SSL_ERROR_WANT_READ
          ? service::CannotConnect(call, service_.endpoint.Authority(),
                                   "the TLS handshake timed out")
          : service_.tls.Failed(call, "the server hung up during the handshake",
                                false));
}

Outcome Stream::Write(const char* call, ByteView bytes) {
  size_t written = 0;
  const int error = Finish(
      [&] { return SSL_write_ex(tls_, bytes.data(), bytes.size(), &written); },
      kNever);
  if (error == 0) return {};
  // An alert that says why may be waiting.
  uint8_t byte = 0;
  return Broken(call, Finish([&] { return SSL_read(tls_, &byte, 1); }, 0),
                service::NoReply(call));
}

Outcome Stream::ReadItem(const char* call, size_t longest, Bytes& item) {
  item.resize(Item::kHeaderBytes);
  Nanos began_at = kNever;
  for (size_t size = 0, length = item.size(); size < length;) {
    // The length is only a claim, so room is made as the bytes come.
    item.resize(std::min(length, std::max<size_t>(2 * size, 65'536)));
    size_t read = 0;
    const int error = Finish(
        [&] {
          return SSL_read_ex(tls_, &item[size], item.size() - size, &read);
        },
        size == 0 ? kNever : began_at + service::TimeToFinishReply(size));
    if (error != 0)
      return Broken(call, error,
                    error == SSL_ERROR_WANT_READ ? service::ReplyNeverEnds(call)
                    : size > 0 ? service::ReplyIsCutShort(call)
                               : service::NoReply(call));
    if (size == 0) began_at = MonotonicNow();
    if ((size += read) != Item::kHeaderBytes) continue;
    // Every tag starts with this byte.
    if (item[0] != 0x42)
      return Broken(call, 0,
                    service::Fault(call, service::Meaning::kUnreadable,
                                   "the reply is not KMIP"));
    if (Item::LengthOf(item) > longest)
      return Broken(call, 0, service::ReplyIsTooLong(call));
    length = Item::LengthOf(item);
  }
  return {};
}

bool Stream::IsIdle() {
  if (tls_ == nullptr) return false;
  if (SSL_has_pending(tls_) == 0 && service::IsIdle(socket_)) return true;
  // TLS's own messages, such as session tickets, may come at any time.
  uint8_t byte = 0;
  if (Finish([&] { return SSL_read(tls_, &byte, 1); }, 0) ==
      SSL_ERROR_WANT_READ)
    return true;
  Close();
  return false;
}

void Stream::Close() {
  SSL_free(std::exchange(tls_, nullptr));
  if (socket_ >= 0) close(std::exchange(socket_, -1));
}

int Stream::Finish(absl::FunctionRef<int()> step, Nanos deadline) {
  for (;;) {
    ERR_clear_error();
    const int error = SSL_get_error(tls_, step());
    if (error != SSL_ERROR_WANT_READ && error != SSL_ERROR_WANT_WRITE)
      return error;
    const Nanos left = deadline - MonotonicNow();
    if (left <= 0) return SSL_ERROR_WANT_READ;
    pollfd ready{socket_,
                 error == SSL_ERROR_WANT_READ ? short{POLLIN} : short{POLLOUT},
                 0};
    poll(&ready, 1,
         deadline == kNever ? -1 : static_cast<int>(left / kMillisecond) + 1);
  }
}

Outcome Stream::Broken(const char* call, int error, Outcome otherwise) {
  const long distrust =
      tls_ != nullptr ? SSL_get_verify_result(tls_) : X509_V_OK;
  const bool hung_up =
      ERR_GET_REASON(ERR_peek_error()) == SSL_R_UNEXPECTED_EOF_WHILE_READING;
  const std::string words = service::TakeTlsError();
  Close();
  if (distrust != X509_V_OK)
    return service_.tls.Failed(call, X509_verify_cert_error_string(distrust),
                               true);
  return error == SSL_ERROR_SSL && !hung_up
             ? service_.tls.Failed(call, words, false)
             : otherwise;
}

}  // namespace p11bench::kmip
