#include "src/output/json/migration.h"

#include "absl/strings/match.h"
#include "re2/re2.h"

namespace p11bench {

Cause CauseFromReason(const std::string& reason) {
  if (!absl::StrContains(reason, "wrong bytes: ")) return {};
  Cause cause{Cause::Kind::kWrongBytes};
  RE2::PartialMatch(reason, R"(in its part (\S+): )", &cause.part);
  return cause;
}

}  // namespace p11bench
