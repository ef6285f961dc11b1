#include "src/link/ranks.h"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>

#include "absl/strings/numbers.h"
#include "src/base/errors.h"
#include "src/base/files.h"
#include "src/base/status_macros.h"
#include "src/link/binding.h"
#include "src/output/console.h"

namespace p11bench {
namespace {

int LauncherNumber(std::initializer_list<const char*> variables, int fallback) {
  for (const char* variable : variables) {
    const char* text = std::getenv(variable);
    if (int number = 0; text != nullptr && absl::SimpleAtoi(text, &number))
      return number;
  }
  return fallback;
}

bool IsSet(const char* variable) { return std::getenv(variable) != nullptr; }

absl::StatusOr<const P11benchMpi*> LoadPlugin(int launched) {
  const std::filesystem::path folder = ExecutablePath().parent_path();
  for (const std::filesystem::path& path :
       {folder / "p11bench-mpi.so",
        folder / "../lib/p11bench/p11bench-mpi.so"}) {
    if (std::error_code ignored; !std::filesystem::exists(path, ignored))
      continue;
    // Global, because Open MPI's own plug-ins look for its symbols.
    void* plugin = dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL);
    void* entry =
        plugin != nullptr ? dlsym(plugin, "P11benchMpiFunctions") : nullptr;
    if (entry == nullptr)
      return UsageError("MPI support will not load (", dlerror(),
                        "); install Open MPI on every host");
    return reinterpret_cast<decltype(&P11benchMpiFunctions)>(entry)();
  }
  return UsageError(
      "this build has no MPI support, so mpirun would start ", launched,
      " unrelated copies; build with -Dmpi=enabled, or run without mpirun");
}

}  // namespace

int Ranks::LaunchedRank() {
  return LauncherNumber({"OMPI_COMM_WORLD_RANK", "PMI_RANK",
                         LaunchedSize() > 1 ? "PMIX_RANK" : ""},
                        0);
}

// A batch script has SLURM_NTASKS too, and is one copy for all that.
int Ranks::LaunchedSize() {
  const bool has_pmix = IsSet("PMIX_NAMESPACE");
  return LauncherNumber(
      {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE",
       has_pmix ? "SLURM_STEP_NUM_TASKS" : "", has_pmix ? "SLURM_NTASKS" : ""},
      0);
}

absl::Status Ranks::CheckIsNoStrayCopy() {
  if (LaunchedSize() > 1) return absl::OkStatus();
  for (const char* variable :
       {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID",
        "MV2_COMM_WORLD_RANK", "PALS_RANKID", "ALPS_APP_PE", "FLUX_TASK_RANK",
        "JSM_NAMESPACE_RANK"}) {
    if (LauncherNumber({variable}, 0) > 0)
      return UsageError(variable,
                        " shows that this is one of several copies that cannot "
                        "reach each other, and each would send the PIN, so "
                        "only the first runs; for several clients use mpirun");
  }
  return absl::OkStatus();
}

absl::StatusOr<Ranks> Ranks::Join() {
  Ranks ranks;
  const int launched = LaunchedSize();
  const std::string warning = launched > 0 ? UndoDefaultBinding() : "";
  if (!warning.empty() && LaunchedRank() == 0) Complain("warning: " + warning);
  if (launched <= 1) return ranks;
  ASSIGN_OR_RETURN(ranks.mpi_, LoadPlugin(launched));
  if (!ranks.mpi_->start(&ranks.rank_, &ranks.size_) ||
      ranks.size_ != launched) {
    return UsageError("the launcher started ", launched,
                      " copies that cannot reach each other; use the mpirun of "
                      "the Open MPI that p11bench was built with");
  }
  return ranks;
}

void Ranks::Send(int to, int tag, const std::string& message) const {
  mpi_->send(to, tag, message.data(), message.size());
}

std::optional<std::string> Ranks::Poll(int from, int tag) const {
  const long size = mpi_->peek(from, tag);
  if (size < 0) return std::nullopt;
  std::string message(size, '\0');
  mpi_->receive(from, tag, message.data(), message.size());
  return message;
}

void Ranks::Leave() const {
  if (mpi_ != nullptr) mpi_->finish();
}

void Ranks::Abort(int status) const { mpi_->abort(status); }

}  // namespace p11bench
