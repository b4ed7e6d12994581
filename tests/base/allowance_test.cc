#include "base/allowance.h"

#include <gmock/gmock.h>

#include "support/environment.h"

namespace tiepoint::test {
namespace {

using testing::FieldsAre;

TEST(CgroupLimits, TheTightestOfAGroupAndItsParentsHolds) {
  const ScratchFolder root;
  root.Write("proc/self/cgroup", "0::/jobs/7\n");
  EXPECT_THAT(ReadCgroupLimits(root / ""), FieldsAre(std::nullopt, std::nullopt));
  root.Write("sys/fs/cgroup/jobs/cpu.max", "250000 100000\n");
  root.Write("sys/fs/cgroup/jobs/memory.max", "9000\n");
  root.Write("sys/fs/cgroup/jobs/7/cpu.max", "max 100000\n");
  root.Write("sys/fs/cgroup/jobs/7/memory.max", "4000\n");
  EXPECT_THAT(ReadCgroupLimits(root / ""), FieldsAre(3, 4000));
}

TEST(CgroupLimits, AContainerOfVersionOneSeesItsGroupAtTheTop) {
  const ScratchFolder root;
  root.Write("proc/self/cgroup", "5:memory:/docker/abc\n4:cpu,cpuacct:/docker/abc\n");
  root.Write("sys/fs/cgroup/memory/memory.limit_in_bytes", "2147483648\n");
  root.Write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  root.Write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  EXPECT_THAT(ReadCgroupLimits(root / ""), FieldsAre(std::nullopt, 2147483648));
  root.Write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
  EXPECT_EQ(ReadCgroupLimits(root / "").cores, 1);
  root.Write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "9223372036854775807\n");
  EXPECT_EQ(ReadCgroupLimits(root / "").cores, 1);
}

}  // namespace
}  // namespace tiepoint::test
