#include "src/config/command_line.h"

#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/base/text.h"

namespace p11bench {
namespace {

// Flags that are another spelling of a setting.
struct Alias {
  const char* name;
  const char* setting;
};
constexpr Alias kAliases[] = {{"benchmark_min_time", "duration"},
                              {"benchmark_min_warmup_time", "warmup"},
                              {"benchmark_repetitions", "repetitions"},
                              {"benchmark_out", "out"}};

absl::Status UnknownFlag(const std::string& name, absl::string_view typed) {
  std::vector<std::string> names;
  for (const SettingInfo& setting : AllSettings())
    names.push_back(setting.name);
  for (const Alias& alias : kAliases) names.emplace_back(alias.name);
  if (absl::StartsWith(name, "pin"))
    return UsageError("unknown flag ", Quoted(typed),
                      "; a PIN goes in P11BENCH_PIN, or in the source's "
                      "pin-source, pin-env or pin-value option");
  return UsageError(absl::StartsWith(name, "benchmark_")
                        ? "cannot honour the flag "
                        : "unknown flag ",
                    Quoted(typed), "; did you mean --", Nearest(name, names),
                    "? See p11bench --help");
}

// Turns Google Benchmark's conventions into ours.
absl::Status AddAssignment(const std::string& typed_name, Assignment assignment,
                           std::vector<Assignment>& assignments) {
  if (absl::StartsWith(typed_name, "benchmark_min_")) {
    if (absl::EndsWith(assignment.value, "x")) {
      return UsageError(
          assignment.origin,
          ": cannot honour a count of iterations; give seconds, such as 0.5s");
    }
    if (double seconds = 0; absl::SimpleAtod(assignment.value, &seconds))
      assignment.value += "s";
  }
  if (typed_name == "benchmark_out")
    assignments.push_back({"overwrite", "true", assignment.origin});
  if (typed_name == "benchmark_filter" && assignment.value.empty())
    assignment.value = "all";
  for (Assignment& earlier : assignments) {
    if (earlier.name == "benchmark_context" &&
        assignment.name == earlier.name) {
      earlier.value += "," + assignment.value;
      return absl::OkStatus();
    }
  }
  assignments.push_back(std::move(assignment));
  return absl::OkStatus();
}

// Reads the flag at `index`, and moves past its value if that stands apart.
absl::Status ParseFlag(const std::vector<std::string>& arguments, size_t& index,
                       std::vector<Assignment>& assignments) {
  const std::string& argument = arguments[index];
  const size_t equals = argument.find('=');
  const std::string typed = argument.substr(0, equals);
  const std::string name =
      Normalized(absl::StripPrefix(absl::StripPrefix(typed, "-"), "-"), '_');

  if (argument == "--json") {
    assignments.push_back({"benchmark_format", "json", argument});
    return absl::OkStatus();
  }
  const SettingInfo* setting = FindSetting(name);
  for (const Alias& alias : kAliases) {
    if (name == alias.name) setting = FindSetting(alias.setting);
  }
  Assignment assignment{"", "true", "--" + name};
  if (absl::string_view positive = name;
      setting == nullptr && absl::ConsumePrefix(&positive, "no")) {
    setting = FindSetting(absl::StripPrefix(positive, "_"));
    if (setting != nullptr &&
        (!setting->value_hint.empty() || equals != std::string::npos))
      setting = nullptr;
    assignment.value = "false";
  }
  if (setting == nullptr) return UnknownFlag(name, typed);

  assignment.name = setting->name;
  if (equals != std::string::npos) {
    assignment.value = argument.substr(equals + 1);
  } else if (!setting->value_hint.empty()) {
    if (index + 1 == arguments.size() ||
        absl::StartsWith(arguments[index + 1], "--")) {
      return UsageError(assignment.origin,
                        " needs a value: ", assignment.origin, "=",
                        setting->value_hint);
    }
    assignment.value = arguments[++index];
  }
  // A source that was swallowed as a value must not be quoted in an error.
  if (WithoutPin(assignment.value) != assignment.value)
    return UsageError(assignment.origin,
                      " needs a value, and was given a source");
  return AddAssignment(name, std::move(assignment), assignments);
}

}  // namespace

absl::StatusOr<CommandLine> ParseCommandLine(
    const std::vector<std::string>& arguments) {
  CommandLine line;
  bool flags_ended = false;
  for (size_t index = 0; index < arguments.size(); ++index) {
    if (!flags_ended && arguments[index] == "--") {
      flags_ended = true;
    } else if (!flags_ended && absl::StartsWith(arguments[index], "-")) {
      RETURN_IF_ERROR(ParseFlag(arguments, index, line.assignments));
    } else {
      absl::StatusOr<SourceSpec> source = ParseSourceSpec(arguments[index]);
      if (!source.ok())
        return Annotate(source.status(),
                        absl::StrCat("source ", line.sources.size() + 1));
      line.sources.push_back(*std::move(source));
    }
  }
  return line;
}

}  // namespace p11bench
