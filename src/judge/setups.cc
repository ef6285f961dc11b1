#include "src/judge/setups.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "src/base/text.h"

namespace p11bench {
namespace {

using Values = std::map<std::string, std::string>;

Values SetupValues(const SourceEntry& source) {
  Values values = LastingDetails(source, /*without_serial=*/false);
  if (source.info.details.contains("slot_description") && !source.is_throwaway)
    values["slot_description"] = source.info.details.at("slot_description");
  // These change how fast it goes, and no other field records them.
  const std::string options =
      source.spec.substr(std::min(source.spec.find('?'), source.spec.size()));
  for (const absl::string_view option :
       absl::StrSplit(options, absl::ByAnyChar("?&"))) {
    const std::pair<std::string, std::string> pair =
        absl::StrSplit(option, absl::MaxSplits('=', 1));
    if (Lists({"workers", "provider", "properties"}, pair.first))
      values["option " + pair.first] = pair.second;
  }
  return values;
}

Values SetupValues(const Context& run) {
  Values values;
  for (const auto& [key, value] : run.values) {
    if (DescribesSetUp(key)) values[key] = value;
  }
  if (const std::set<std::string> hosts(run.hosts.begin(), run.hosts.end());
      hosts.size() > 1)
    values["host_name"] = absl::StrJoin(hosts, ", ");
  values["window_scale"] =
      absl::StrCat(std::round(100 * run.window_scale), "%");
  return values;
}

void AddChanges(Values before, Values after, bool is_of_source,
                std::vector<SetupChange>& changes) {
  for (const auto& [key, value] : after) before[key];
  for (const auto& [key, value] : before) {
    if (value != after[key])
      changes.push_back({key, value, after[key], is_of_source});
  }
}

}  // namespace

std::map<std::string, std::string> LastingDetails(const SourceEntry& source,
                                                  bool without_serial) {
  const SourceInfo& info = source.info;
  Values details = info.details;
  details["kind"] = source.kind;
  if (info.hardware) details["hardware"] = *info.hardware ? "yes" : "no";
  if (info.high_availability)
    details["high_availability"] = *info.high_availability ? "yes" : "no";
  if (info.max_sessions > 0)
    details["max_sessions"] = absl::StrCat(info.max_sessions);
  details.erase("slot_description");
  if (without_serial || source.is_throwaway) details.erase("serial");
  return details;
}

std::vector<SetupChange> SetupChanges(const SourceEntry& before,
                                      const Context& run_before,
                                      const SourceEntry& after,
                                      const Context& run_after) {
  std::vector<SetupChange> changes;
  AddChanges(SetupValues(before), SetupValues(after), /*is_of_source=*/true,
             changes);
  AddChanges(SetupValues(run_before), SetupValues(run_after),
             /*is_of_source=*/false, changes);
  return changes;
}

bool DescribesSetUp(const std::string& context_key) {
  return !Lists({"command", "complete", "p11bench_schema", "plan_digest",
                 "executable", "num_cpus", "mhz_per_cpu", "cpu_scaling_enabled",
                 "library_build_type", "library_version", "json_schema_version",
                 "aslr_enabled", "date", "description", "dry_run"},
                context_key);
}

}  // namespace p11bench
