#include "src/link/binding.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "src/base/files.h"
#include "src/base/machine.h"
#include "src/base/text.h"

namespace p11bench {
namespace {

using CpuMask = std::array<cpu_set_t, 8>;  // Room for 8192 CPUs.

// Open MPI 4 passes its options on in variables. Open MPI 5 does not, so there
// the default cannot be told from a choice.
bool IsDefaultBinding() {
  const auto value = [](const char* name) {
    const char* text = std::getenv(absl::StrCat("OMPI_", name).c_str());
    return std::string(text == nullptr ? "" : text);
  };
  const auto is_set = [&](const char* name) { return !value(name).empty(); };
  // A wrapper such as taskset or numactl may have bound it since.
  return is_set("MCA_orte_bound_at_launch") &&
         std::filesystem::path(value("COMMAND")).filename() ==
             program_invocation_short_name &&
         !absl::StrContains(
             absl::AsciiStrToLower(value("MCA_rmaps_base_mapping_policy")),
             "pe=") &&
         std::ranges::none_of(
             std::array{"MCA_hwloc_base_binding_policy",
                        "MCA_hwloc_base_cpu_list", "MCA_hwloc_base_cpu_set",
                        "MCA_orte_rankfile", "MCA_rmaps_base_cpus_per_rank"},
             is_set);
}

}  // namespace

std::string UndoDefaultBinding() {
  // A launcher makes each rank the leader of a process group.
  const std::vector<std::string> leader =
      ProcessStatus(absl::StrCat(getpgrp()));
  pid_t launcher = 0;
  CpuMask ours{};
  CpuMask theirs{};
  if (leader.size() < 2 || !absl::SimpleAtoi(leader[1], &launcher) ||
      sched_getaffinity(launcher, sizeof(theirs), theirs.data()) != 0)
    return "";
  if (IsDefaultBinding()) sched_setaffinity(0, sizeof(theirs), theirs.data());
  sched_getaffinity(0, sizeof(ours), ours.data());
  if (CPU_COUNT_S(sizeof(ours), ours.data()) >=
      CPU_COUNT_S(sizeof(theirs), theirs.data()))
    return "";
  return absl::StrCat(
      "the ranks are bound to cores, so this one's workers share ",
      Counted(UsableCores(), "core"),
      "; use mpirun --bind-to none to give them every core");
}

}  // namespace p11bench
