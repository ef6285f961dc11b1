#include "src/run/resume.h"

#include "src/base/errors.h"
#include "src/base/text.h"

namespace p11bench {

absl::Status CheckResumable(const Json& stored, const Json& current) {
  const auto differs = [](const Json& before, const Json& now,
                          const char* key) {
    return now.contains(key) &&
           (!before.contains(key) || before[key] != now[key]);
  };
  const auto change = [](const Json& before, const Json& now, const char* key) {
    return absl::StrCat(
        key, " was ", before.contains(key) ? Dump(before[key]) : "not recorded",
        " and is now ", Dump(now[key]));
  };
  if (differs(stored, current, "plan_digest")) {
    return UsageError(
        "it is from another plan: its cases, timing or sources differ. Repeat "
        "its command with --resume (",
        stored.contains("command") ? Dump(stored["command"]) : "not recorded",
        "), or choose another --out");
  }
  for (const char* key : {"cpu_model", "ranks"}) {
    if (differs(stored, current, key))
      return UsageError("it is from another client: ",
                        change(stored, current, key), "; choose another --out");
  }
  if (!current.contains("sources")) return absl::OkStatus();
  if (!stored.contains("sources") || !stored["sources"].is_array() ||
      stored["sources"].size() != current["sources"].size())
    return UsageError("its list of sources is damaged");
  for (size_t index = 0; index < current["sources"].size(); ++index) {
    const Json& before = stored["sources"][index];
    const Json& now = current["sources"][index];
    // A throw-away token is new each time, and an HA group's serial follows its
    // members.
    const bool serial_may_change =
        now["kind"] == "softhsm" || now.value("high_availability", false);
    for (const char* key : {"token", "manufacturer", "model", "serial",
                            "firmware", "library", "library_version"}) {
      if (differs(before, now, key) &&
          !(serial_may_change && key == std::string("serial"))) {
        return UsageError("it is from another token or library: for ",
                          now["name"].get<std::string>(), ", ",
                          change(before, now, key), "; choose another --out");
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace p11bench
