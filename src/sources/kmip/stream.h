#ifndef P11BENCH_SRC_SOURCES_KMIP_STREAM_H_
#define P11BENCH_SRC_SOURCES_KMIP_STREAM_H_

#include <openssl/ssl.h>

#include "src/crypto/bytes.h"
#include "src/sources/service/connection.h"

namespace p11bench::kmip {

// A TLS connection over TCP, whose server's certificate and name are verified.
class Stream {
 public:
  explicit Stream(const service::Service& service) : service_(service) {}
  Stream(const Stream&) = delete;
  ~Stream() { Close(); }

  // `call` names a failure, after which it is closed.
  Outcome Open(const char* call);
  Outcome Write(const char* call, ByteView bytes);
  // One whole item, of at most `longest` bytes.
  Outcome ReadItem(const char* call, size_t longest, Bytes& item);
  void Close();

  // False if it is closed, or if the server has closed it or spoken unasked.
  bool IsIdle();
  const SSL* tls() const { return tls_; }

 private:
  Outcome Connect(const char* call);
  // Repeats an OpenSSL call until it succeeds, and else gives SSL_get_error's
  // code. That is SSL_ERROR_WANT_READ if the time ran out.
  int Finish(absl::FunctionRef<int()> step, Nanos deadline);
  Outcome Broken(const char* call, int error, Outcome otherwise);

  const service::Service& service_;
  int socket_ = -1;
  SSL* tls_ = nullptr;
};

}  // namespace p11bench::kmip

#endif  // P11BENCH_SRC_SOURCES_KMIP_STREAM_H_
