#ifndef P11BENCH_SRC_SOURCES_SERVICE_CONNECTION_H_
#define P11BENCH_SRC_SOURCES_SERVICE_CONNECTION_H_

#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <set>
#include <string>

#include "src/sources/service/endpoint.h"
#include "src/sources/service/fault.h"
#include "src/sources/service/tls.h"

namespace p11bench::service {

inline constexpr Nanos kConnectTimeout = 10 * kSecond;

// A request may queue for as long as --timeout allows, but a reply that has
// begun must keep coming.
constexpr Nanos TimeToFinishReply(size_t bytes_so_far) {
  return 5 * kSecond + static_cast<Nanos>(bytes_so_far) * 10 * kMicrosecond;
}

// The longest replies that are read: to a request, and to a listing of keys.
constexpr size_t LongestReply(size_t request_bytes, size_t items) {
  return 65'536 + 2 * request_bytes + 2048 * items;
}
inline constexpr size_t kLongestListing = size_t{64} << 20;

// What all of a runner's connections to its service share.
class Service {
 public:
  // Takes note of a refused credential, which no call then sends again.
  Outcome Noted(Outcome outcome);
  Outcome refusal() const { return {refused_call_, refused_code_}; }

  // "Forbidden" is the credential's refusal at the login, and for a call that
  // has worked. Otherwise it only says that this one call is not allowed.
  void NoteWorks(const char* call);
  Meaning MeaningOfForbidden(const char* call);

  // To be held while opening a connection.
  std::mutex& NextHandshakeTurn() {
    return handshakes_[turns_++ % handshakes_.size()];
  }
  // The last failure to open a connection, unless it came before `time`.
  void NoteFailedGreeting(Outcome outcome);
  Outcome FailedGreetingSince(Nanos time);

  Endpoint endpoint;
  Tls tls;
  Nanos added_rtt = 0;  // Before each call.
  bool is_logging_in = false;
  std::atomic<int64_t> reconnections = 0;

 private:
  std::atomic<const char*> refused_call_ = nullptr;
  std::atomic<uint64_t> refused_code_ = 0;
  std::mutex mutex_;
  std::set<absl::string_view> working_calls_;
  Outcome failed_greeting_;
  Nanos greeting_failed_at_ = 0;
  // A server's queue of new connections can be as short as five.
  std::array<std::mutex, 4> handshakes_;
  std::atomic<size_t> turns_ = 0;
};

// One worker's connection. A call that finds it closed opens it again.
class Connection {
 public:
  explicit Connection(Service& service) : service_(service) {}
  virtual ~Connection() = default;

  // False also if the service has closed it meanwhile.
  virtual bool IsOpen() = 0;
  // Opens it, with a request that touches no key.
  virtual Outcome Greet() = 0;

  void set_opens_on_demand(bool opens) { opens_on_demand_ = opens; }
  // A refusal is then of the request, and says nothing of the credential.
  void set_sends_forgery(bool sends) { sends_forgery_ = sends; }

  int64_t calls() const { return calls_; }
  // The versions that its first reply came in.
  const std::map<std::string, std::string>& details() const { return details_; }

 protected:
  // Comes before each request is written.
  Outcome OpenIfDemanded();
  // A `slow` call makes keys.
  Outcome Call(const char* call, bool slow,
               absl::FunctionRef<Outcome()> exchange);

  Service& service_;
  std::map<std::string, std::string> details_;
  bool sends_forgery_ = false;

 private:
  int64_t calls_ = 0;
  bool opens_on_demand_ = false;
  const char* last_good_call_ = nullptr;
};

// Between requests, anything to read means that the service has hung up.
bool IsIdle(int socket);

Outcome ReplyIsTooLong(const char* call);
Outcome ReplyNeverEnds(const char* call);
Outcome ReplyIsCutShort(const char* call);
Outcome NoReply(const char* call);
Outcome CannotConnect(const char* call, absl::string_view peer,
                      absl::string_view reason);

}  // namespace p11bench::service

#endif  // P11BENCH_SRC_SOURCES_SERVICE_CONNECTION_H_
