// What a supervisor and a runner say to each other: one JSON object a line.
//
// A request has "do". Its reply has "ok", or "code" and "error". At any time a
// runner may also send "pulse", or "died" with its last words.

#ifndef P11BENCH_SRC_RUN_PROTOCOL_H_
#define P11BENCH_SRC_RUN_PROTOCOL_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "src/model/task.h"
#include "src/results/json.h"
#include "src/results/observation.h"
#include "src/sources/key_source.h"

namespace p11bench {

// The runner's end of its socket.
inline constexpr int kRunnerSocket = 3;

Json EncodeReply(const absl::StatusOr<Json>& reply);
absl::StatusOr<Json> DecodeReply(const Json& message);

Json Encode(const Task& task);
Json Encode(const Load& load);
Json Encode(const SourceInfo& info);
Json Encode(const Observation& observation);

// A module can corrupt its runner, so nothing here trusts its input.
template <typename T>
absl::StatusOr<T> Decode(const Json& json);

// Splits a byte stream into messages.
class MessageReader {
 public:
  void Feed(absl::string_view bytes) {
    buffer_.append(bytes.data(), bytes.size());
  }

  // Nothing until a whole line has come; an error for one that is no message.
  std::optional<absl::StatusOr<Json>> Next();

 private:
  std::string buffer_;
  size_t searched_ = 0;  // So that a long line is not searched over and over.
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_RUN_PROTOCOL_H_
