// The one table of settings. Flags, variables, plan keys, --help, the manual
// page and completion all follow from it.

#ifndef P11BENCH_SRC_CONFIG_SETTINGS_H_
#define P11BENCH_SRC_CONFIG_SETTINGS_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "src/model/dimensions.h"
#include "src/model/format.h"
#include "src/model/load.h"
#include "src/model/task.h"

namespace p11bench {

// What --fail_on can gate on.
enum class FailOn { kRequiredRate };
constexpr auto NamesOf(FailOn) { return std::array{"required-rate"}; }

enum class Interleave { kAuto, kOff };
constexpr auto NamesOf(Interleave) { return std::array{"auto", "off"}; }

// One setting as it was written.
struct Assignment {
  std::string name;    // With underscores.
  std::string value;   // A list has commas.
  std::string origin;  // For messages: "--rate", or "plan.toml, line 7: rate".
};
using Assignments = std::vector<Assignment>;

// One part of a mix as it was written.
struct MixPart {
  double weight = 0;
  Assignments own{};  // Its algorithm and operation among them.
  std::string origin{};
};

// An empty list or optional was not given.
struct Settings : DimensionLists {
  // What to measure.
  std::vector<std::string> algorithms, operations, parameter_sets;
  std::vector<int64_t> key_bits;
  std::vector<MixPart> mix;  // In place of `algorithms`.
  std::vector<Nanos> think;
  std::vector<LoadKind> load;
  std::vector<int64_t> concurrency;
  std::vector<double> rate;
  std::vector<Arrivals> arrivals;
  std::optional<Nanos> ramp, duration, warmup;
  Nanos interval = 0;
  bool reconnect = false;
  int64_t iterations = 0;
  int repetitions = 1;
  std::vector<Slo> slos;
  Interleave interleave = Interleave::kAuto;
  double precision = 0;
  double max_rate = 0;
  Nanos max_duration = 30 * kSecond;
  bool search = false;
  bool allow_busy_client = false;
  std::optional<double> required_rate, per_person_rate;
  double headroom = 0;
  int64_t spares = 0;

  // The whole run.
  std::string suite, plan, out, live, filter, print_suite;
  std::vector<std::string> workloads;
  Nanos timeout = 30 * kSecond;
  Nanos time_budget = 0;
  std::vector<FailOn> fail_on;
  StopIf stop_if;
  bool overwrite = false;
  bool resume = false;
  bool list = false;
  Format format = Format::kConsole;
  Format out_format = Format::kJson;
  std::vector<std::pair<std::string, std::string>> context;
  std::optional<TimeUnit> time_unit;
  bool report_aggregates_only = false;
  bool display_aggregates_only = false;
  bool random_interleaving = false;
  std::optional<bool> color;
  bool counters_tabular = true;
  bool benchmark_dry_run = false;
  bool dry_run = false;
  bool all_hosts = false;
  bool list_suites = false;
  bool list_algorithms = false;
};

struct Setting {
  // Where it may be written, beside the command line.
  enum Scope { kWorkload, kPlan, kFlagOnly };

  bool is_switch() const { return *value_hint == '\0'; }

  const char* name;
  Scope scope;
  absl::Status (*assign)(absl::string_view text, Settings&);
  const char* value_hint;
  const char* help;
};

// In the order that --help-all lists them.
const std::vector<Setting>& AllSettings();

// Null if there is none.
const Setting* FindSetting(absl::string_view name);

bool Assigns(const Assignments& assignments, absl::string_view name);

// Later assignments, and later layers of them, override earlier ones.
absl::StatusOr<Settings> ReadSettings(const std::vector<Assignments>& layers);

}  // namespace p11bench

#endif  // P11BENCH_SRC_CONFIG_SETTINGS_H_
