// `report`: judges results files, and hands them as one to the Python package.

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "bench/commands.h"
#include "bench/file_commands.h"
#include "src/base/errors.h"
#include "src/base/files.h"
#include "src/base/status_macros.h"
#include "src/base/text.h"
#include "src/output/json/results.h"

namespace p11bench {
namespace {

// The distribution's, for which its packages of matplotlib and Jinja2 are made.
constexpr char kSystemPython[] = "/usr/bin/python3";

// Our folder replaces the working one on the module path, so that no file
// beside the results is imported. If the page is drawn, the exit status is the
// judge's.
constexpr char kStart[] =
    "import sys; sys.path[0], status = sys.argv[1:3]; from p11bench_report.cli "
    "import main; sys.exit(main(sys.argv[3:]) or int(status))";

absl::StatusOr<std::string> PackageHome() {
  const std::filesystem::path beside = ExecutablePath().parent_path();
  for (const std::filesystem::path& home :
       {beside, beside / "../share/p11bench"}) {
    if (std::error_code ignored;
        std::filesystem::exists(home / "p11bench_report", ignored))
      return home.string();
  }
  return Failure("the report package is missing from ",
                 (beside / "../share/p11bench").string(),
                 "; install p11bench again");
}

}  // namespace

absl::StatusOr<int> ReportCommand(const std::vector<std::string>& words) {
  std::vector<std::string> options = JudgingOptions();
  options.emplace_back("reference");
  ASSIGN_OR_RETURN(FileArguments arguments,
                   ParseFileArguments("report", words, options, {"trend"}));
  if (!arguments.flags.contains("out"))
    return UsageError(
        "give --out=DIR, the report's folder; see p11bench report --help");
  if (arguments.files.empty() && !arguments.flags.contains("reference"))
    return UsageError(
        "give a results file or --reference; see p11bench report --help");
  ASSIGN_OR_RETURN(const Results results, JudgeFiles(arguments));
  ASSIGN_OR_RETURN(const std::string home, PackageHome());
  const int judged = memfd_create("results.json", 0);
  if (!WriteAll(judged, JudgedJson(results)))
    return Failure("cannot hand the results over: ", std::strerror(errno));

  const char* chosen = std::getenv("P11BENCH_PYTHON");
  const std::string python =
      chosen != nullptr && *chosen != 0 ? chosen : kSystemPython;
  // -B leaves the installation untouched.
  std::vector<std::string> command = {
      python,   "-B",
      "-c",     kStart,
      home,     absl::StrCat(ExitStatusOfTrend(arguments, results)),
      "report", absl::StrCat("/proc/self/fd/", judged)};
  for (const char* flag : {"out", "reference", "baseline"}) {
    for (const std::string& value : arguments.flags[flag])
      command.push_back(absl::StrCat("--", flag, "=", value));
  }
  execvp(python.c_str(), Pointers(command).data());
  return Failure(
      "cannot run ", Printable(python), ": ", std::strerror(errno),
      "; install python3-matplotlib and python3-jinja2, or set P11BENCH_PYTHON "
      "to a Python that has them. p11bench summary needs no Python");
}

}  // namespace p11bench
