// What this process may use of the machine. `root` is for tests.

#ifndef P11BENCH_SRC_BASE_MACHINE_H_
#define P11BENCH_SRC_BASE_MACHINE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace p11bench {

// Cores' worth of CPU time that the affinity mask and cgroup quotas allow.
double CpuBudget(const std::string& root = "");

// The budget rounded up: how many threads can usefully compute at once.
int UsableCores();

// Bytes of memory available, within cgroup limits and ulimit -v.
int64_t AvailableMemory(const std::string& root = "");

// What one client process has to work with.
struct Client {
  std::string host;
  int cores = 1;
  int64_t memory = 0;  // Shared with the host's other clients.
};
const Client& ThisClient();  // As it was when first asked.

// The fields of /proc/PID/stat, from the state on. Empty if it has ended.
std::vector<std::string> ProcessStatus(absl::string_view process);

std::string HostName();
std::string BootId();
std::string CpuModel();
std::string KernelRelease();

}  // namespace p11bench

#endif  // P11BENCH_SRC_BASE_MACHINE_H_
