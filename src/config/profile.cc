#include "src/config/profile.h"

#include <algorithm>
#include <array>
#include <set>
#include <string>
#include <utility>

#include "absl/strings/str_join.h"
#include "src/base/errors.h"
#include "src/model/catalogue.h"

namespace p11bench {

PlanFile ProfilePlan(const Assignments& flags,
                     const std::vector<SourceSpec>& sources) {
  struct Common {
    const char *algorithm, *operation, *key_bits;
  };
  constexpr std::array<Common, 5> kCommon = {
      {{"aes-gcm", "encrypt", "256"},
       {"hmac-sha256", "sign", "256"},
       {"ecdsa", "sign", "256"},
       {"rsa-oaep", "decrypt", "2048"},
       {"rsa-pkcs1-sign", "sign", "2048,4096"}}};
  PlanFile plan;
  plan.name = "profile";
  if (Assigns(flags, "algorithms") || Assigns(flags, "mix")) return plan;
  // An existing key may be of any size, and the others are skipped.
  const bool tries_every_size =
      !sources.empty() &&
      std::ranges::all_of(sources, &SourceSpec::existing_key);
  for (const auto& [algorithm, operation, key_bits] : kCommon) {
    Assignments& own = plan.workloads.emplace_back().assignments;
    own = {{"algorithms", algorithm, plan.name},
           {"operations", operation, plan.name}};
    if (Assigns(flags, "parameter_sets")) continue;
    std::set<int> known;
    for (const KeySize& size : FindAlgorithm(algorithm)->sizes)
      known.insert(size.bits);
    own.push_back({"key_bits",
                   tries_every_size ? absl::StrJoin(known, ",") : key_bits,
                   plan.name});
  }
  return plan;
}

absl::StatusOr<Settings> ForProfile(Settings settings,
                                    const Assignments& flags) {
  std::string refused;
  for (const char* flag : {"load", "rate", "think", "ramp", "search", "slo",
                           "required_rate", "reconnect", "interval"}) {
    if (Assigns(flags, flag)) refused = flag;
  }
  // Whoever gives these, even in a plan, counts on them to spare the source.
  if (!settings.rate.empty()) refused = "rate";
  if (std::ranges::any_of(settings.think, [](Nanos each) { return each > 0; }))
    refused = "think";
  if (settings.iterations > 0) refused = "a count of requests";
  if (!refused.empty())
    return UsageError("profile chooses its own loads, so ", refused,
                      " cannot be given; limit them with --max_rate or "
                      "--concurrency, or use p11bench run");
  settings.load = {LoadKind::kUsers};
  settings.search = settings.reconnect = false;
  settings.think.clear();
  settings.slos.clear();
  settings.ramp.reset();
  settings.interleave = Interleave::kOff;
  // A plan's length of a case is meant for its own loads.
  if (!Assigns(flags, "duration")) settings.duration.reset();
  return settings;
}

void MakeProfile(const Settings& settings, Sweep& sweep) {
  sweep.most_users = std::ranges::max(std::exchange(sweep.levels, {1}));
  Load& load = sweep.base.load;
  load.saturates = true;
  load.iterations = 5;
  if (settings.duration) return;
  load.duration = 200 * kMillisecond;
  load.warmup = settings.warmup.value_or(20 * kMillisecond);
}

}  // namespace p11bench
