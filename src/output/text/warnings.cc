#include "src/output/text/warnings.h"

#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "src/base/text.h"

namespace p11bench {
namespace {

// The rows that have one kind of warning.
struct Sightings {
  int rows = 0;
  std::set<std::string> sources;
  std::string first_message;
};
using SightingsByCode = std::map<std::string, Sightings>;

bool IsWorthTelling(const Warning& warning, SearchRole role) {
  // A peak run only repeats the other warnings of its case.
  if (IsPeakRun(role)) return warning.code == Warning::Code::kErrors;
  return role != SearchRole::kStep;
}

std::string Section(const char* heading, const char* mark,
                    const SightingsByCode& by_code) {
  std::string text = by_code.empty() ? "" : absl::StrCat("\n", heading, ":\n");
  for (const auto& [code, seen] : by_code)
    absl::StrAppend(&text, "  ", mark, code, " (", Counted(seen.rows, "row"),
                    " of ", Printable(absl::StrJoin(seen.sources, ", ")),
                    seen.rows > 1 ? "; the first is shown): " : "): ",
                    Printable(seen.first_message), "\n");
  return text;
}

}  // namespace

bool IsOfSetUp(const Warning& warning, const Details& details) {
  switch (warning.code) {
    case Warning::Code::kClientSaturated:
      return details.computes_on_client;
    case Warning::Code::kHarnessFloor:
    case Warning::Code::kFewSamples:
    case Warning::Code::kWindowExtended:
      return true;
    default:
      return false;
  }
}

std::string WarningsText(const Results& results) {
  SightingsByCode warnings;
  SightingsByCode notes;
  for (const Record& record : results.records()) {
    for (const Warning& warning : record.details.warnings) {
      if (!IsWorthTelling(warning, record.search)) continue;
      SightingsByCode& by_code =
          IsOfSetUp(warning, record.details) ? notes : warnings;
      Sightings& seen = by_code[Printable(warning.Name())];
      if (seen.rows++ == 0) seen.first_message = warning.message;
      seen.sources.insert(record.id.source);
    }
  }
  return Section("Warnings", "!", warnings) +
         Section("Notes on the set-up", "", notes);
}

}  // namespace p11bench
