#include "src/model/timeline.h"

#include "absl/strings/str_format.h"
#include "src/model/units.h"

namespace p11bench {

void Outage::Join(const Outage& later) {
  const bool recovered = recovery > 0 && later.recovery > 0;
  recovery = recovered ? std::max(recovery, later.at + later.recovery - at) : 0;
  length = std::max(end(), later.end()) - at;
  blocked = std::max(blocked, later.blocked);
  began_earlier |= later.began_earlier;
  ongoing |= later.ongoing;
  delayed += later.delayed;
  failed += later.failed;
  missed += later.missed;
  reconnects += later.reconnects;
  setup = std::max(setup, later.setup);
  if (cause.empty()) cause = later.cause;
}

std::string AffectedText(const Outage& outage) {
  return absl::StrFormat("about %.0f%% of the requests",
                         100 * outage.affected_share);
}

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
