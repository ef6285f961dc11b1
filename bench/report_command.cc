// Hands `report` and `compare` to the Python package.

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "absl/strings/str_split.h"
#include "bench/commands.h"
#include "src/base/errors.h"
#include "src/base/files.h"

namespace p11bench {
namespace {

// The first python3 on PATH is often a private one, without Debian's modules.
bool HasModules(const std::string& python, const std::string& modules) {
  std::vector<std::string> words = {
      python, "-c",
      "import sys, importlib.util as u; sys.exit(not all(map(u.find_spec, "
      "sys.argv[1].split(', '))))",
      modules};
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY,
                                   0);
  pid_t process = 0;
  int status = 0;
  const bool found = posix_spawnp(&process, python.c_str(), &files, nullptr,
                                  Pointers(words).data(), environ) == 0 &&
                     waitpid(process, &status, 0) == process && status == 0;
  posix_spawn_file_actions_destroy(&files);
  return found;
}

std::vector<std::string> Pythons() {
  if (const char* chosen = std::getenv("P11BENCH_PYTHON")) return {chosen};
  const char* path = std::getenv("PATH");
  std::vector<std::string> pythons;
  for (const absl::string_view folder :
       absl::StrSplit(path != nullptr ? path : "", ':', absl::SkipEmpty()))
    pythons.push_back(absl::StrCat(folder, "/python3"));
  pythons.emplace_back("/usr/bin/python3");
  return pythons;
}

}  // namespace

absl::Status ExecReportPackage(const std::vector<std::string>& arguments) {
  const std::filesystem::path beside = ExecutablePath().parent_path();
  std::error_code ignored;
  const std::filesystem::path home =
      std::filesystem::exists(beside / "p11bench_report", ignored)
          ? beside
          : beside / "../share/p11bench";
  if (!std::filesystem::exists(home / "p11bench_report", ignored))
    return Failure("the report package is missing from ", home.string(),
                   "; install p11bench again");

  constexpr char kStart[] =
      "import runpy, sys; sys.path[0] = sys.argv.pop(1); "
      "runpy.run_module('p11bench_report', run_name='__main__')";
  const std::string modules = "matplotlib, jinja2, scipy";
  for (const std::string& python : Pythons()) {
    if (!HasModules(python, modules)) continue;
    // Our folder replaces the working one on the module path, so that no file
    // beside the results is imported. -B leaves the installation untouched.
    std::vector<std::string> words = {python, "-B", "-c", kStart, home};
    words.insert(words.end(), arguments.begin(), arguments.end());
    execvp(python.c_str(), Pointers(words).data());
  }
  return Failure("found no Python 3 with ", modules,
                 "; install python3-matplotlib, python3-jinja2 and "
                 "python3-scipy, or set P11BENCH_PYTHON");
}

}  // namespace p11bench
