#include "src/base/machine.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "src/base/files.h"

namespace p11bench {
namespace {

// The folders of this process's cgroup and its ancestors, in version 1 and 2:
// a limit on any of them applies.
std::vector<std::string> CgroupFolders(const std::string& root,
                                       const std::string& controller) {
  std::vector<std::string> folders;
  std::ifstream file(root + "/proc/self/cgroup");
  for (std::string line; std::getline(file, line);) {
    const std::vector<std::string> fields =
        absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    const bool unified = fields[1].empty();
    if (!unified &&
        !absl::StrContains("," + fields[1] + ",", "," + controller + ","))
      continue;
    const std::string mount =
        absl::StrCat(root, "/sys/fs/cgroup", unified ? "" : "/" + controller);
    for (std::filesystem::path group = fields[2];;
         group = group.parent_path()) {
      folders.push_back(mount + group.string());
      if (!group.has_relative_path()) break;
    }
  }
  return folders;
}

// The text after the colon in a /proc file's "key : value" line.
std::string ProcField(const std::string& path, absl::string_view key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (absl::StartsWith(line, key)) {
      return std::string(
          absl::StripAsciiWhitespace(line.substr(line.find(':') + 1)));
    }
  }
  return "";
}

int AffinityCores() {
  std::array<cpu_set_t, 8> mask{};  // Room for 8192 CPUs.
  if (sched_getaffinity(0, sizeof(mask), mask.data()) != 0) {
    return static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN));
  }
  return CPU_COUNT_S(sizeof(mask), mask.data());
}

utsname Uname() {
  utsname names{};
  uname(&names);
  return names;
}

}  // namespace

double CpuBudget(const std::string& root) {
  double budget = AffinityCores();
  for (const std::string& folder : CgroupFolders(root, "cpu")) {
    std::pair<std::string, std::string> limit =
        absl::StrSplit(ReadFirstLine(folder + "/cpu.max"), ' ');
    if (limit.first.empty()) {
      limit = {ReadFirstLine(folder + "/cpu.cfs_quota_us"),
               ReadFirstLine(folder + "/cpu.cfs_period_us")};
    }
    double quota = 0;
    double period = 0;
    if (absl::SimpleAtod(limit.first, &quota) &&
        absl::SimpleAtod(limit.second, &period) && quota > 0 && period > 0) {
      budget = std::min(budget, quota / period);
    }
  }
  return budget;
}

int UsableCores() { return static_cast<int>(std::ceil(CpuBudget())); }

int64_t AvailableMemory(const std::string& root) {
  const std::string field = ProcField(root + "/proc/meminfo", "MemAvailable");
  int64_t kibibytes = 0;
  int64_t available =
      absl::SimpleAtoi(field.substr(0, field.find(' ')), &kibibytes)
          ? kibibytes * 1024
          : INT64_MAX;
  for (const std::string& folder : CgroupFolders(root, "memory")) {
    for (const char* name : {"/memory.max", "/memory.limit_in_bytes"}) {
      if (int64_t limit = 0;
          absl::SimpleAtoi(ReadFirstLine(folder + name), &limit)) {
        available = std::min(available, limit);
      }
    }
  }
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0)
    available =
        static_cast<int64_t>(std::min<rlim_t>(available, limit.rlim_cur));
  return available;
}

std::vector<std::string> ProcessStatus(absl::string_view process) {
  const std::string status =
      ReadFirstLine(absl::StrCat("/proc/", process, "/stat"));
  return absl::StrSplit(status.substr(status.rfind(')') + 1), ' ',
                        absl::SkipEmpty());
}

std::string HostName() { return Uname().nodename; }

const Client& ThisClient() {
  static const auto& client =
      *new Client{HostName(), UsableCores(), AvailableMemory()};
  return client;
}

std::string BootId() {
  return ReadFirstLine("/proc/sys/kernel/random/boot_id");
}

std::string CpuModel() {
  const std::string model = ProcField("/proc/cpuinfo", "model name");
  return model.empty() ? Uname().machine : model;
}

std::string KernelRelease() {
  const utsname names = Uname();
  return absl::StrCat(names.sysname, " ", names.release);
}

}  // namespace p11bench
