// `summary`: judges results files again, and prints their answers and tables.

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/strip.h"
#include "bench/commands.h"
#include "bench/file_commands.h"
#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/base/text.h"
#include "src/output/json/results.h"
#include "src/output/output_file.h"
#include "src/output/text/summary.h"

namespace p11bench {

absl::StatusOr<int> SummaryCommand(const std::vector<std::string>& words) {
  ASSIGN_OR_RETURN(const FileArguments arguments,
                   ParseFileArguments("summary", words, JudgingOptions(),
                                      {"trend", "overwrite"}));
  if (arguments.files.empty())
    return UsageError("give a results file; see p11bench summary --help");
  const std::string out = ValueOf(arguments, "out");
  std::error_code ignored;
  if (std::ranges::any_of(arguments.files, [&](const std::string& file) {
        return std::filesystem::equivalent(file, out, ignored);
      }))
    return UsageError("--out: ", Quoted(out),
                      " is one of the files to read; choose another name");
  if (std::filesystem::exists(out, ignored) &&
      !arguments.flags.contains("overwrite"))
    return UsageError(
        Quoted(out),
        " exists; add --overwrite to replace it, or choose another --out");
  ASSIGN_OR_RETURN(const Results results, JudgeFiles(arguments));
  if (!out.empty()) {
    ASSIGN_OR_RETURN(
        OutputFile file,
        OutputFile::Check(out, arguments.flags.contains("overwrite")));
    RETURN_IF_ERROR(file.Replace(JudgedJson(results)));
  }
  std::cout << absl::StripPrefix(SummaryText(results, {}), "\n");
  return ExitStatusOfTrend(arguments, results);
}

}  // namespace p11bench
