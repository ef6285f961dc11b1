#include <algorithm>
#include <optional>
#include <string>

#include "src/runner/messages.h"
#include "tests/fuzz/targets.h"

namespace p11bench {
namespace {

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

std::string CheckLine(const std::string& line) {
  const absl::StatusOr<Reply> reply = Decode<Reply>(line);
  if (!reply.ok())
    return absl::IsAborted(reply.status()) ? ""
                                           : "A garbled line kept its runner. ";
  const absl::StatusOr<Reply> again = Decode<Reply>(Encode(*reply));
  if (!again.ok() || Encode(*again) != Encode(*reply))
    return "A value changed on its way back. ";
  const auto* observation = std::get_if<Observation>(&*reply);
  return observation == nullptr || IsUsable(observation->measurement)
             ? ""
             : "An impossible measurement was accepted. ";
}

}  // namespace

std::string FuzzPipe(const std::string& input) {
  const std::string stream = input + "\n";
  const size_t piece = 1 + input.size() % 97;
  LineReader reader;
  std::string broken;
  ptrdiff_t lines = 0;
  for (size_t start = 0; start < stream.size(); start += piece) {
    reader.Feed(stream.substr(start, piece));
    while (const std::optional<std::string> line = reader.Next()) {
      ++lines;
      broken += CheckLine(*line);
    }
  }
  if (lines != std::count(stream.begin(), stream.end(), '\n'))
    broken += "A line was lost.";
  return broken;
}

}  // namespace p11bench
