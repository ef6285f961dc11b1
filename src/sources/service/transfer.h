#ifndef P11BENCH_SRC_SOURCES_SERVICE_TRANSFER_H_
#define P11BENCH_SRC_SOURCES_SERVICE_TRANSFER_H_

#include <map>
#include <memory>
#include <string>

#include "src/sources/service/connection.h"

namespace p11bench::service {

// What is the same in every request to a service.
struct HttpSettings {
  std::string proxy{};
  std::string secret_header{};  // Whole: "X-Vault-Token: ...".
  // For AWS's signature, version 4.
  std::string signing_scope{};  // "REGION:SERVICE"
  std::string access_key_id{}, secret_key{};
};

struct HttpRequest {
  const char* call;          // Our name for it, a string literal.
  std::string path;          // From the first slash.
  absl::string_view body{};  // JSON. With none, the method is GET unless given.
  const char* method = nullptr;
  size_t longest_reply = 0;  // If not that to a single item.
  bool slow = false;
  bool anonymous = false;  // It carries no secret.
};

struct HttpReply {
  int status = 0;
  std::string body;
  int new_connections = 0;  // That it took, whether or not it came.
  std::map<std::string, std::string> details;  // Of the first.
};

// One kept connection of HTTP/1.1 over TLS. This is all that needs libcurl.
class Transfer {
 public:
  // Once, before any thread makes one. It fails in a build without libcurl.
  static absl::Status StartLibrary();
  static std::unique_ptr<Transfer> Create(Service& service,
                                          const HttpSettings& settings);

  virtual ~Transfer() = default;

  // Succeeds if a whole reply comes, whatever its status.
  virtual Outcome Exchange(const HttpRequest& request, HttpReply& reply) = 0;
  virtual int socket() const = 0;  // Negative if there is none.
};

}  // namespace p11bench::service

#endif  // P11BENCH_SRC_SOURCES_SERVICE_TRANSFER_H_
