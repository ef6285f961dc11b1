#include <algorithm>
#include <optional>
#include <string>

#include "src/run/protocol.h"
#include "tests/fuzz/targets.h"

namespace p11bench {
namespace {

template <typename T>
bool IsRefusedOrStable(const Json& json) {
  const absl::StatusOr<T> value = Decode<T>(json);
  if (!value.ok()) return absl::IsAborted(value.status());
  const std::string line = Dump(Encode(*value));
  const absl::StatusOr<T> again = Decode<T>(Parse(line));
  return again.ok() && Dump(Encode(*again)) == line;
}

// Does the supervisor's arithmetic, for the sanitizers to watch.
bool IsUsable(const Measurement& measurement) {
  Measurement total;
  for (int rank = 0; rank < 3; ++rank) total.Merge(measurement);
  const Histogram& latency = total.whole.latency;
  const Nanos median = latency.Percentile(50).value_or(latency.min());
  return total.whole.requests() == 3 * measurement.whole.requests() &&
         total.whole.Errors() >= 0 && total.whole.window_errors >= 0 &&
         total.ItemsPerSecond() >= 0 && latency.sum() >= 0 &&
         (latency.count() == 0 ||
          (median >= latency.min() && median <= latency.max()));
}

std::string CheckMessage(const Json& message) {
  const absl::StatusOr<Json> reply = DecodeReply(message);
  if (!reply.ok()) return "";
  if (!IsRefusedOrStable<Task>(*reply) || !IsRefusedOrStable<Load>(*reply) ||
      !IsRefusedOrStable<SourceInfo>(*reply) ||
      !IsRefusedOrStable<Observation>(*reply)) {
    return "A value changed on its way back. ";
  }
  const absl::StatusOr<Observation> observation = Decode<Observation>(*reply);
  return !observation.ok() || IsUsable(observation->measurement)
             ? ""
             : "An impossible measurement was accepted. ";
}

}  // namespace

std::string FuzzPipe(const std::string& input) {
  const std::string stream = input + "\n";
  const size_t piece = 1 + input.size() % 97;
  MessageReader reader;
  std::string broken;
  ptrdiff_t lines = 0;
  for (size_t start = 0; start < stream.size(); start += piece) {
    reader.Feed(stream.substr(start, piece));
    while (const std::optional<absl::StatusOr<Json>> message = reader.Next()) {
      ++lines;
      if (message->ok()) broken += CheckMessage(**message);
    }
  }
  if (lines != std::count(stream.begin(), stream.end(), '\n'))
    broken += "A line was lost.";
  return broken;
}

}  // namespace p11bench
