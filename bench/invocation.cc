#include "bench/invocation.h"

#include <utility>

#include "absl/strings/str_join.h"
#include "src/base/errors.h"
#include "src/base/files.h"
#include "src/base/status_macros.h"
#include "src/base/text.h"
#include "src/config/command_line.h"
#include "src/config/profile.h"

namespace p11bench {
namespace {

constexpr std::pair<const char*, const char*> kSuites[] = {
#include "bench/suites.inc"
};

absl::StatusOr<PlanFile> ReadPlan(const Settings& settings) {
  constexpr size_t kLongestPlan = size_t{1} << 20;
  if (settings.plan.empty()) {
    const std::string name =
        settings.suite.empty() ? "matrix" : Normalized(settings.suite, '-');
    ASSIGN_OR_RETURN(const std::string text, SuiteText(name));
    return ParsePlanFile(text, name);
  }
  if (!settings.suite.empty())
    return UsageError(
        "give --suite or --plan, not both; --print_suite=NAME starts a plan "
        "from a suite");
  const absl::StatusOr<std::string> text =
      ReadFile(settings.plan, kLongestPlan);
  RETURN_IF_ERROR(
      Annotate(text.status(), "cannot read the plan " + Quoted(settings.plan)));
  return ParsePlanFile(*text, settings.plan);
}

// Or the default's bursts would saturate a source that was to be spared. A plan
// that names any load has said what it means.
void LetRateChooseLoad(bool has_plan, Invocation& invocation) {
  std::vector<Assignments*> layers = {&invocation.flags};
  if (has_plan) {
    layers.push_back(&invocation.plan_file.defaults);
    for (PlanFile::Workload& workload : invocation.plan_file.workloads)
      layers.push_back(&workload.assignments);
  }
  if (std::ranges::any_of(layers, [](const Assignments* layer) {
        return Assigns(*layer, "load");
      }))
    return;
  for (Assignments* layer : layers) {
    if (!Assigns(*layer, "rate")) continue;
    layer->push_back({"load", "rate", "--rate"});
    invocation.rate_chose_load = true;
  }
}

}  // namespace

absl::StatusOr<Invocation> ReadInvocation(
    const std::vector<std::string>& arguments, size_t skip,
    Assignments variables) {
  ASSIGN_OR_RETURN(CommandLine line, ParseCommandLine({arguments.begin() + skip,
                                                       arguments.end()}));
  Invocation invocation;
  // A stray BENCHMARK_OUT must not let --out replace a file.
  std::erase_if(variables, [&](const Assignment& variable) {
    return Assigns(line.flags, variable.name) ||
           (variable.name == "benchmark_out" && Assigns(line.flags, "out"));
  });
  for (const Assignment& variable : variables)
    absl::StrAppend(&invocation.command_line, variable.origin, "=",
                    ShellQuoted(WithoutSecrets(variable.value)), " ");
  invocation.command_line += "p11bench";
  for (const std::string& argument : arguments)
    invocation.command_line += " " + ShellQuoted(ShownArgument(argument));
  ASSIGN_OR_RETURN(const Settings typed, ReadSettings({line.flags}));
  invocation.flags = std::move(variables);
  std::ranges::move(line.flags, std::back_inserter(invocation.flags));

  ASSIGN_OR_RETURN(const Settings from_flags, ReadSettings({invocation.flags}));
  ASSIGN_OR_RETURN(invocation.plan_file, ReadPlan(from_flags));
  if (skip > 0 && arguments.front() == "profile") {
    if (from_flags.plan.empty() && from_flags.suite.empty())
      invocation.plan_file = ProfilePlan(invocation.flags, line.sources);
    invocation.plan_file.is_profile = true;
  } else if (from_flags.load.empty() && from_flags.suite.empty()) {
    LetRateChooseLoad(!from_flags.plan.empty(), invocation);
  }
  ASSIGN_OR_RETURN(
      invocation.settings,
      ReadSettings({invocation.plan_file.defaults, invocation.flags}));
  // A dry run must not take the place of a plan's real results.
  if (from_flags.benchmark_dry_run) invocation.settings.out = from_flags.out;
  if (from_flags.benchmark_dry_run || typed.resume != typed.overwrite) {
    invocation.settings.resume = from_flags.resume;
    invocation.settings.overwrite = from_flags.overwrite;
  }

  invocation.sources =
      line.sources.empty() ? invocation.plan_file.sources : line.sources;
  for (const SourceSpec& source : invocation.sources)
    RETURN_IF_ERROR(CheckRequiredOptions(source));
  RETURN_IF_ERROR(MakeNamesUnique(invocation.sources));
  return invocation;
}

absl::StatusOr<std::string> SuiteText(const std::string& name) {
  for (const auto& [suite, text] : kSuites) {
    if (suite == name) return text;
  }
  return UsageError("unknown suite ", Quoted(name),
                    Suggestion(name, SuiteNames()), "; the suites are ",
                    absl::StrJoin(SuiteNames(), ", "));
}

std::vector<std::string> SuiteNames() {
  std::vector<std::string> names;
  for (const auto& [suite, text] : kSuites) names.emplace_back(suite);
  return names;
}

}  // namespace p11bench
