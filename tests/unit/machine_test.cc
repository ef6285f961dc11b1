#include "src/base/machine.h"

#include "tests/unit/support.h"

namespace p11bench {
namespace {

// Quotas here are under one core, so that the real affinity mask never binds.
TEST(CpuBudget, TheTightestAncestorsQuotaApplies) {
  const TemporaryFolder root;
  root.Write("proc/self/cgroup", "0::/a/b:c/d\n");
  root.Write("sys/fs/cgroup/a/b:c/d/cpu.max", "max 100000\n");
  root.Write("sys/fs/cgroup/a/b:c/cpu.max", "75000 100000\n");
  EXPECT_EQ(CpuBudget(root.path()), 0.75);
  root.Write("sys/fs/cgroup/cpu.max", "25000 50000\n");
  EXPECT_EQ(CpuBudget(root.path()), 0.5);
}

TEST(CpuBudget, ReadsVersionOne) {
  const TemporaryFolder root;
  root.Write("proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/job\n");
  for (const auto& [group, quota] :
       {std::pair<std::string, std::string>{"job", "25000"},
        {"other", "1000"},
        {".", "-1"}}) {
    root.Write("sys/fs/cgroup/cpu/" + group + "/cpu.cfs_quota_us", quota);
    root.Write("sys/fs/cgroup/cpu/" + group + "/cpu.cfs_period_us", "100000");
  }
  EXPECT_EQ(CpuBudget(root.path()), 0.25);
}

TEST(CpuBudget, WithoutAUsableQuotaTheAffinityMaskDecides) {
  const TemporaryFolder root;
  const double cores = CpuBudget(root.path());
  EXPECT_GE(cores, 1);
  root.Write("proc/self/cgroup", "garbage\n0::/\n");
  for (const char* quota : {"", "max 1", "0 1", "1 0", "nan 1", "99999999 1"}) {
    root.Write("sys/fs/cgroup/cpu.max", quota);
    EXPECT_EQ(CpuBudget(root.path()), cores) << quota;
  }
}

TEST(AvailableMemory, IsTheLesserOfTheKernelsAndTheCgroups) {
  const TemporaryFolder root;
  root.Write("proc/meminfo", "MemTotal: 9 kB\nMemAvailable:    4 kB\n");
  root.Write("proc/self/cgroup", "0::/job\n");
  root.Write("sys/fs/cgroup/job/memory.max", "max\n");
  EXPECT_EQ(AvailableMemory(root.path()), 4096);
  root.Write("sys/fs/cgroup/job/memory.max", "1000\n");
  EXPECT_EQ(AvailableMemory(root.path()), 1000);
}

}  // namespace
}  // namespace p11bench
