#ifndef P11BENCH_SRC_SOURCES_SERVICE_HTTP_H_
#define P11BENCH_SRC_SOURCES_SERVICE_HTTP_H_

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "src/crypto/bytes.h"
#include "src/sources/service/json_reply.h"
#include "src/sources/service/transfer.h"

namespace p11bench::service {

// How one kind of service speaks HTTP.
struct HttpDialect {
  HttpSettings settings{};
  // Any reply to it opens a connection.
  std::function<HttpRequest()> greeting{};
  // The service's own name for a failure.
  std::string (*words_of)(const JsonReply& reply) = nullptr;
  // Where those words say more than the status does.
  std::optional<Meaning> (*meaning_of)(int status,
                                       const std::string& words) = nullptr;
};

// Sends JSON, and reads JSON back.
class HttpConnection final : public Connection {
 public:
  HttpConnection(Service& service, const HttpDialect& dialect)
      : Connection(service),
        dialect_(dialect),
        transfer_(Transfer::Create(service, dialect.settings)) {}

  bool IsOpen() override { return IsIdle(transfer_->socket()); }
  Outcome Greet() override;

  // Succeeds on a status from 200 to 299, with JSON or no body.
  Outcome Send(const HttpRequest& request);

  // Of the last request. The status is 0 unless a whole reply came.
  int status() const { return reply_.status; }
  const JsonReply& reply() const { return json_; }

 private:
  Outcome Exchange(const HttpRequest& request);
  Meaning MeaningOfStatus(const HttpRequest& request, const std::string& words);

  const HttpDialect& dialect_;
  const std::unique_ptr<Transfer> transfer_;
  HttpReply reply_;
  JsonReply json_;
};

std::string Base64(ByteView bytes);
// The result lasts until `buffer` changes. Nothing if `text` is not base64.
std::optional<ByteView> FromBase64(std::optional<absl::string_view> text,
                                   std::string& buffer);

}  // namespace p11bench::service

#endif  // P11BENCH_SRC_SOURCES_SERVICE_HTTP_H_
