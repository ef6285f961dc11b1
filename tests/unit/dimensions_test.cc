// Every dimension of a task reaches every place that must know of it.

#include "src/model/dimensions.h"

#include <gtest/gtest.h>

#include <map>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "src/config/command_line.h"
#include "src/config/plan.h"
#include "src/model/parts.h"
#include "src/runner/messages.h"
#include "tests/unit/support.h"

namespace p11bench {
namespace {

TEST(Dimensions, ReachNamesAndMessagesAloneAndInAMix) {
  const std::map<std::string, std::string> unusual = {
      {"key_choice", "zipf"},        {"api", "message"},
      {"oaep_hash", "sha384"},       {"key_storage", "token"},
      {"key_lookup", "per-request"}, {"added_rtt", "7ms"}};
  ForEachDimension([&](const auto& dimension) {
    const std::string value = unusual.contains(dimension.setting)
                                  ? unusual.at(dimension.setting)
                                  : "16";
    const Algorithm& algorithm =
        *std::ranges::find_if(Catalogue(), dimension.applies_to);
    for (const std::string& work :
         {"--algorithms=" + algorithm.name,
          absl::StrCat("--mix=1:", algorithm.name, "/",
                       algorithm.operations.front())}) {
      const CommandLine line = Must(ParseCommandLine(
          {work, "--keys=2", absl::StrCat("--", dimension.setting, "=", value),
           dimension.source_trait == SourceTraits::kHasBatches
               ? "transit:https://127.0.0.1:1/transit"
               : "softhsm"}));
      const Task task =
          Ingredients(Must(BuildPlan({}, line.flags, line.sources))
                          .groups[0][0]
                          .base.task)
              .front();
      EXPECT_TRUE(absl::StrContains(
          TaskName(task), absl::StrCat("/", dimension.label, ":", value)))
          << TaskName(task);
      const Request sent =
          Must(Decode<Request>(Encode<Request>(request::Check{task})));
      EXPECT_EQ(std::get<request::Check>(sent).task, task) << TaskName(task);
    }
  });
}

}  // namespace
}  // namespace p11bench
