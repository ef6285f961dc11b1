// What a supervisor and a runner say to each other. docs/architecture.md has
// the conversation.

#ifndef P11BENCH_SRC_RUNNER_MESSAGES_H_
#define P11BENCH_SRC_RUNNER_MESSAGES_H_

#include <initializer_list>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "src/base/errors.h"
#include "src/base/machine.h"
#include "src/base/stop.h"
#include "src/engine/engine.h"
#include "src/keys/stored_key.h"
#include "src/model/balance.h"
#include "src/model/observation.h"
#include "src/model/source_info.h"
#include "src/model/task.h"
#include "src/stats/progress.h"

namespace p11bench {

// The hidden command that makes this program a runner, and its end of the
// socket.
inline constexpr char kRunnerCommand[] = "internal-runner";
inline constexpr int kRunnerSocket = 3;

namespace request {

// A link answers these two from its own host's Credentials.
struct ReadSecrets {};
struct AskForSecrets {
  std::string label;
  bool only_one = false;  // No other source of its kind lacks its secret.
  bool has_pin_pad = false;
};

// A link starts a fresh runner for this, and fills it in. Gives a SourceInfo.
struct Attach {
  std::string spec, tag, scratch_folder;
  Nanos timeout = 0;
  int64_t shared_memory = 0;
  // Its share of --max_rate between cases. A link keeps the one that it got.
  double cap = 0;
};
struct LogIn {  // A link fills this in too, so no secret leaves its host.
  std::map<std::string, std::string> secrets;
};
struct Check {  // Gives a Method.
  Task task;
};
struct Prepare {
  std::string name;
  Task task;
  Load load;
  bool judged = false;          // Its percentiles will be held against a limit.
  int runners_on_host = 1;      // They share the cores.
  bool keeps_sessions = false;  // Open, after the case has ended.
  int later_sessions = 0;       // That later cases need, and so stay open.
  Nanos sought_limit =
      0;  // A search loads the source until requests take this.
  StopIf stop_if{};
  double cap = 0;        // Its share of the case's --max_rate.
  bool goes_on = false;  // With a load that lost its source.
};
struct Measure {     // Gives an Observation.
  Nanos length = 0;  // For so long, nothing may cross the network.
  std::optional<Handover> handover{};
};
// In place of Measure, a prepared runner can take any number of these. Each
// gives an Observation.
struct Turn {
  Load load;  // No heavier than the one prepared.
  bool counts = true;
};
struct Audit {};  // Ends them. Gives their sum.
struct RemoveOwnKeys {};
struct AdoptKeys {  // In place of that, when a load goes on.
  StoredKeys keys;
};
struct Clean {  // Gives Leftovers.
  bool all_hosts = false;
  std::vector<std::string> tags{};  // If any, only the objects with these.
};
struct Discover {};  // Gives a list of SourceInfo.
struct DropKeys {};  // Where there are many. Others are as good as free.
struct Close {       // A link ends the runner after this.
  bool keeps_stored_keys = false;
  bool may_send_secrets = true;
};
struct Account {};  // A link gives a Balance, with or without a runner.

}  // namespace request

namespace reply {

struct Done {};
struct Error {
  absl::Status status;
};
struct Pulse {};  // Each second of a request: the runner is not frozen.
struct Died {     // Its last words.
  bool was_stopping = false;  // So it gave a call less time than --timeout.
  std::string call;
  std::string text;
};
struct NothingCounted {};  // The answer to Audit, if no turn did.
struct NotRunning {};      // A link's answer to Close, if its runner was gone.
struct Breach {            // Of --stop_if.
  std::string text;
  std::string trial;  // Its name.
};
struct LoggedIn {
  StartUp start_up;
  // As in a SourceInfo, with what the login has added.
  std::string summary{};
  std::map<std::string, std::string> details{};
};
struct Preparing {  // How far it is with many keys.
  std::string text;
};
struct Started {            // A load with a timeline. Its Progress follows.
  Observation observation;  // As far as it is known.
  StoredKeys stored_keys;
};

}  // namespace reply

using Request =
    std::variant<request::ReadSecrets, request::AskForSecrets, request::Attach,
                 request::LogIn, request::Check, request::Prepare,
                 request::Measure, request::RemoveOwnKeys, request::Clean,
                 request::Discover, request::Close, request::Turn,
                 request::Audit, request::Account, request::AdoptKeys,
                 request::DropKeys>;
using Reply =
    std::variant<reply::Done, reply::Error, reply::Pulse, reply::Died,
                 reply::NotRunning, SourceInfo, Method, Observation, Leftovers,
                 std::vector<SourceInfo>, Balance, reply::Breach,
                 reply::Started, Progress, reply::LoggedIn, reply::Preparing,
                 reply::NothingCounted>;

// True if the request's own answer is still to come.
inline bool IsNews(const Reply& reply) {
  return std::holds_alternative<reply::Breach>(reply) ||
         std::holds_alternative<reply::Started>(reply) ||
         std::holds_alternative<reply::Preparing>(reply) ||
         std::holds_alternative<Progress>(reply);
}

inline absl::Status StatusOf(const Reply& reply) {
  const auto* error = std::get_if<reply::Error>(&reply);
  return error != nullptr ? error->status : absl::OkStatus();
}

template <typename T>
absl::StatusOr<T> ReplyAs(Reply reply) {
  if (T* value = std::get_if<T>(&reply)) return std::move(*value);
  return StatusOf(reply).ok()
             ? SourceLost("the source's process gave an unexpected reply")
             : StatusOf(reply);
}

// The same between MPI ranks, with what a rank adds.
struct RelayedRequest {
  int link = 0;
  std::optional<Request> request{};  // None dismisses the rank.
  bool cleans_up = false;
  StopReason stop = StopReason::kNone;  // In place of a request.
};
struct RelayedReply {
  Reply reply;
  StopReason stop = StopReason::kNone;  // If the rank has been told to.
  int signal = 0;
};
struct Greeting {
  Client client;
  std::string sources;  // Their layout, which every rank must agree on.
};

// One line of JSON, for each of the five types above.
template <typename Message>
std::string Encode(const Message& message);

// A module can corrupt its runner, so this trusts nothing.
template <typename Message>
absl::StatusOr<Message> Decode(absl::string_view line);

// Encodes a Died into `line` without allocating, for a signal handler. No word
// may need escaping.
absl::string_view EncodeDied(bool was_stopping, const char* call,
                             std::initializer_list<const char*> words,
                             std::span<char> line);

// Splits a byte stream into lines.
class LineReader {
 public:
  // False if the stream has ended. Waits until there is something to read.
  bool ReadFrom(int descriptor);
  void Feed(absl::string_view bytes) {
    buffer_.append(bytes.data(), bytes.size());
  }

  bool has_line() const {
    return buffer_.find('\n', searched_) != std::string::npos;
  }

  // Nothing until a whole line has come. An endless one comes out empty.
  std::optional<std::string> Next();

 private:
  std::string buffer_;
  size_t searched_ = 0;  // So that a long line is not searched over and over.
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_RUNNER_MESSAGES_H_
