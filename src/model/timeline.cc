#include "src/model/timeline.h"

#include "absl/strings/str_format.h"
#include "src/model/units.h"

namespace p11bench {

std::string ChangeText(const LevelChange& change) {
  const auto level = [&](double value) {
    return change.figure == LevelChange::Figure::kLatency
               ? FormatRoughly(value / 1e6)
               : FormatRate(value);
  };
  return absl::StrFormat(
      "%s %s from %s to %s after %s",
      change.figure == LevelChange::Figure::kLatency ? "the median latency"
                                                     : "throughput",
      change.after < change.before ? "fell" : "rose", level(change.before),
      level(change.after), FormatRoughly(ToSeconds(change.at)));
}

}  // namespace p11bench
