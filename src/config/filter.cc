#include "src/config/filter.h"

#include "absl/strings/match.h"
#include "re2/re2.h"
#include "src/base/errors.h"
#include "src/base/text.h"

namespace p11bench {

absl::Status FilterPlan(const std::string& filter, Plan& plan) {
  if (filter.empty() || filter == "all") return absl::OkStatus();
  const bool inverted = absl::StartsWith(filter, "-");
  // Google Benchmark's dialect, but not its matcher: that one backtracks, and
  // takes hours over a pattern such as (.*)*x.
  RE2::Options options;
  options.set_posix_syntax(true);
  options.set_log_errors(false);
  const RE2 pattern(filter.substr(inverted ? 1 : 0), options);
  if (!pattern.ok())
    return UsageError("--benchmark_filter: ", Quoted(filter),
                      " is not a regular expression; write .* for any text");

  const std::string example = plan.groups.front().front().Names().front();
  for (SweepGroup& group : plan.groups) {
    for (Sweep& sweep : group) {
      const std::vector<std::string> names = sweep.Names();
      std::vector<double> kept;
      for (size_t index = 0; index < names.size(); ++index) {
        if (RE2::PartialMatch(names[index], pattern) != inverted)
          kept.push_back(sweep.levels[index]);
      }
      sweep.levels = std::move(kept);
    }
    std::erase_if(group,
                  [](const Sweep& sweep) { return sweep.levels.empty(); });
  }
  std::erase_if(plan.groups,
                [](const SweepGroup& group) { return group.empty(); });
  if (!plan.groups.empty()) return absl::OkStatus();
  return UsageError("--benchmark_filter: ", Quoted(filter),
                    " matches no case; names look like ", example,
                    ", and --benchmark_list_tests prints them all");
}

}  // namespace p11bench
