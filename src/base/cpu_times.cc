#include "src/base/cpu_times.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"

namespace p11bench {

CpuTimes ReadCpuTimes(const std::string& root) {
  std::array<cpu_set_t, 8> mask{};  // Room for 8192 CPUs.
  sched_getaffinity(0, sizeof(mask), mask.data());
  const Nanos tick = kSecond / sysconf(_SC_CLK_TCK);
  const bool is_nice = getpriority(PRIO_PROCESS, 0) > 0;
  CpuTimes times;
  int cores = 0;
  std::ifstream file(root + "/proc/stat");
  for (std::string line; std::getline(file, line);) {
    std::istringstream words(line);
    std::string key;
    std::array<int64_t, 8> numbers{};
    words >> key;
    for (int64_t& number : numbers) words >> number;
    if (key == "procs_running")
      times.runnable = static_cast<double>(numbers[0] - 1) / std::max(1, cores);
    size_t core = 0;
    if (!absl::SimpleAtoi(absl::StripPrefix(key, "cpu"), &core)) continue;
    ++cores;
    if (CPU_ISSET_S(core, sizeof(mask), mask.data()) == 0) continue;
    const auto [user, nice, system, idle, io_wait, irq, soft_irq, steal] =
        numbers;
    times.busy += tick * (user + system + (is_nice ? nice : 0));
    times.idle += tick * (idle + io_wait + (is_nice ? 0 : nice));
    times.stolen += tick * steal;
  }
  return times;
}

Nanos TimeQueued(pid_t thread) {
  std::array<char, 96> text{};
  std::snprintf(text.data(), text.size(), "/proc/self/task/%d/schedstat",
                thread);
  const int file = open(text.data(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return 0;
  text = {};
  const ssize_t size = read(file, text.data(), text.size() - 1);
  close(file);
  char* second = nullptr;
  std::strtoll(text.data(), &second, 10);
  return size > 0 ? std::strtoll(second, nullptr, 10) : 0;
}

}  // namespace p11bench
