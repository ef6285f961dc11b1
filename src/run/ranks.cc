#include "src/run/ranks.h"

#include <dlfcn.h>
#include <sched.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "absl/strings/numbers.h"
#include "src/base/errors.h"
#include "src/base/files.h"
#include "src/base/machine.h"
#include "src/base/status_macros.h"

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

// Open MPI binds each rank to one core or socket, and runners would inherit it.
// A binding that the user asked for stays.
std::string UndoDefaultBinding() {
  if (std::getenv("OMPI_MCA_hwloc_base_binding_policy") == nullptr &&
      std::getenv("OMPI_MCA_hwloc_base_cpu_list") == nullptr) {
    std::array<cpu_set_t, 8> every_cpu{};
    std::memset(every_cpu.data(), 0xFF, sizeof(every_cpu));
    sched_setaffinity(0, sizeof(every_cpu), every_cpu.data());
    return "";
  }
  if (std::getenv("OMPI_MCA_orte_bound_at_launch") == nullptr) return "";
  return absl::StrCat(
      "mpirun was told to bind ranks, so this one's workers share ",
      UsableCores(), " core(s); use --bind-to none to give them all");
}

}  // namespace

int Ranks::LaunchedRank() {
  return LauncherNumber({"OMPI_COMM_WORLD_RANK", "PMI_RANK"}, 0);
}

absl::StatusOr<Ranks> Ranks::Join() {
  Ranks ranks;
  const int launched = LauncherNumber({"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}, 0);
  if (launched > 0) ranks.binding_warning_ = UndoDefaultBinding();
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

void Ranks::Send(int to, const Json& message) const {
  const std::string text = Dump(message);
  mpi_->send(to, text.data(), text.size());
}

std::optional<Json> Ranks::Poll(int from) const {
  const long size = mpi_->peek(from);
  if (size < 0) return std::nullopt;
  std::string text(size, '\0');
  mpi_->receive(from, text.data(), text.size());
  return std::optional<Json>(std::in_place, Parse(text));
}

void Ranks::Leave() const {
  if (mpi_ != nullptr) mpi_->finish();
}

void Ranks::Abort(int status) const {
  if (mpi_ != nullptr) mpi_->abort(status);
}

}  // namespace p11bench
