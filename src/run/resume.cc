#include "src/run/resume.h"

#include "absl/strings/str_join.h"
#include "src/base/errors.h"
#include "src/base/text.h"

namespace p11bench {
namespace {

std::string ChangeText(absl::string_view what, const std::string& before,
                       const std::string& now) {
  return absl::StrCat(what, " was ",
                      before.empty() ? "not recorded" : Printable(before),
                      " and is now ", Printable(now), "; choose another --out");
}

std::string SwitchesText(const Context& context) {
  return context.switches.empty()
             ? "the usual interleave and allow_busy_client"
             : Printable(absl::StrJoin(context.switches, " and ",
                                       absl::PairFormatter("=")));
}

}  // namespace

absl::Status CheckResumable(const Context& stored, const Context& current) {
  if (stored.plan_digest.empty() && !current.plan_digest.empty())
    return UsageError(
        "p11bench summary wrote it, and only a run's own file can be resumed");
  if (!current.plan_digest.empty() && stored.plan_digest != current.plan_digest)
    return UsageError(
        "it is from another plan: its cases, timing, --max_rate or sources "
        "differ. Repeat "
        "its command with --resume and no --overwrite (",
        Printable(stored.command), "), or choose another --out");
  // Version 0.1.0 did not record them.
  if (stored.version != "0.1.0" && stored.switches != current.switches)
    return UsageError("it was measured with ", SwitchesText(stored),
                      ", and this run has ", SwitchesText(current),
                      "; give the same, or choose another --out");
  if (stored.cpu_model != current.cpu_model)
    return UsageError(
        "it is from another client: ",
        ChangeText("cpu_model", stored.cpu_model, current.cpu_model));
  if (stored.ranks != current.ranks)
    return UsageError("it is from another client: ",
                      ChangeText("ranks", absl::StrCat(stored.ranks),
                                 absl::StrCat(current.ranks)));
  if (!current.sources.empty() &&
      stored.sources.size() != current.sources.size())
    return UsageError("its list of sources is damaged");
  for (size_t index = 0; index < current.sources.size(); ++index) {
    const SourceEntry& source = current.sources[index];
    std::map<std::string, std::string> before =
        stored.sources[index].info.details;
    for (const auto& [key, now] : source.info.details) {
      if (Lists(source.info.identifying, key) && before[key] != now)
        return UsageError("it is from another token or library: for ",
                          source.name, ", ", ChangeText(key, before[key], now));
    }
  }
  return absl::OkStatus();
}

}  // namespace p11bench
