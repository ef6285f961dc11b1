// The one table of settings, which flags and plan files both go through.

#ifndef P11BENCH_SRC_CONFIG_SETTINGS_H_
#define P11BENCH_SRC_CONFIG_SETTINGS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "src/model/load.h"

namespace p11bench {

inline constexpr int64_t kMaxPayload = int64_t{64} << 20;

// One setting as it was written.
struct Assignment {
  std::string name;    // With underscores.
  std::string value;   // A list has commas.
  std::string origin;  // For messages: "--rate", or "plan.toml:7: rate".
};

// An empty list or optional was not given.
struct WorkloadSettings {
  std::vector<std::string> algorithms;
  std::vector<std::string> operations;
  std::vector<int64_t> key_bits;
  std::vector<std::string> parameter_sets;
  std::vector<int64_t> payload;
  std::vector<int64_t> aad;
  std::vector<int64_t> documents;
  std::vector<int64_t> fields;
  std::vector<int64_t> population;
  std::vector<std::string> oaep_hash;
  std::vector<std::string> key_storage;
  std::vector<std::string> key_lookup;
  std::vector<Nanos> added_rtt;
  std::vector<std::string> load;
  std::vector<int64_t> concurrency;
  std::vector<double> rate;
  std::vector<std::string> arrivals;
  std::vector<Nanos> think;
  std::optional<Nanos> ramp;
  std::optional<Nanos> duration;
  std::optional<Nanos> warmup;
  int repetitions = 1;
  std::vector<Slo> slos;
  bool search = false;
  std::optional<double> required_rate;
  std::optional<double> per_person_rate;
};

// Settings of the whole run.
struct RunSettings {
  std::string suite;
  std::string plan;
  std::vector<std::string> workloads;
  Nanos timeout = 0;
  std::string out;
  bool overwrite = false;
  bool resume = false;
  std::string filter;
  bool list = false;
  std::string format;
  std::string out_format;
  std::vector<std::pair<std::string, std::string>> context;
  bool all_hosts = false;
  bool list_suites = false;
  std::string print_suite;
  bool list_algorithms = false;
};

struct Settings {
  WorkloadSettings workload;
  RunSettings run;
};

// Later assignments override earlier ones. Not thread-safe.
absl::StatusOr<Settings> ReadSettings(
    const std::vector<Assignment>& assignments);

struct SettingInfo {
  std::string name;
  std::string value_hint;  // Empty for a switch.
  std::string help;
  bool per_workload = false;
};

// In the order that --help lists them.
const std::vector<SettingInfo>& AllSettings();

// Null if there is none.
const SettingInfo* FindSetting(absl::string_view name);

}  // namespace p11bench

#endif  // P11BENCH_SRC_CONFIG_SETTINGS_H_
