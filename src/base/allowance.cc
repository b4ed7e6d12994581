#include "base/allowance.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <string>
#include <thread>

namespace tiepoint {
namespace {

namespace fs = std::filesystem;

// Returns the first two numbers in a cgroup file, with zero for one that is missing. "No limit" is
// written as "max" in version 2, which gives zero, and as -1 in version 1.
std::pair<std::int64_t, std::int64_t> ReadTwoNumbers(const fs::path& file) {
  std::pair<std::int64_t, std::int64_t> numbers;
  std::ifstream(file) >> numbers.first >> numbers.second;
  return numbers;
}

// Lowers `limits` to those that are set in the cgroup folder `group`.
void TightenToCgroupLimits(CgroupLimits& limits, const fs::path& group) {
  const std::pair version_one(ReadTwoNumbers(group / "cpu.cfs_quota_us").first,
                              ReadTwoNumbers(group / "cpu.cfs_period_us").first);
  for (const auto& [quota, period] : {ReadTwoNumbers(group / "cpu.max"), version_one}) {
    if (quota <= 0 || period <= 0) continue;
    // This rounds up without the overflow that a huge period would cause in a sum.
    const auto cores =
        static_cast<int>(std::min<std::int64_t>((quota - 1) / period + 1, CPU_SETSIZE));
    limits.cores = std::min(cores, limits.cores.value_or(cores));
  }
  for (const char* file : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
    const std::int64_t bytes = ReadTwoNumbers(group / file).first;
    if (bytes > 0)
      limits.memory_bytes = std::min<std::size_t>(bytes, limits.memory_bytes.value_or(bytes));
  }
}

const CgroupLimits& LimitsOfThisProcess() {
  static const CgroupLimits limits = ReadCgroupLimits("/");
  return limits;
}

}  // namespace

CgroupLimits ReadCgroupLimits(const fs::path& root) {
  CgroupLimits limits;
  std::ifstream memberships(root / "proc/self/cgroup");
  std::string hierarchy_id;
  std::string controllers;
  std::string path;
  // Each line is "hierarchy_id:controllers:path". Version 2 leaves the controllers empty.
  while (std::getline(memberships, hierarchy_id, ':') &&
         std::getline(memberships, controllers, ':') && std::getline(memberships, path)) {
    // The top folder is read too: a container may have its own cgroup mounted there, and `path`
    // then names folders that do not exist.
    fs::path group = root / "sys/fs/cgroup" / controllers;
    TightenToCgroupLimits(limits, group);
    for (const fs::path& part : fs::path(path).relative_path()) {
      group /= part;
      TightenToCgroupLimits(limits, group);
    }
  }
  return limits;
}

int AvailableCores() {
  cpu_set_t allowed;
  const int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                        ? CPU_COUNT(&allowed)
                        : std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
  return std::min(cores, LimitsOfThisProcess().cores.value_or(cores));
}

std::size_t AvailableMemoryBytes() {
  std::size_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) == 0) bytes = std::min<std::size_t>(bytes, limit.rlim_cur);
  }
  return std::min(bytes, LimitsOfThisProcess().memory_bytes.value_or(bytes));
}

}  // namespace tiepoint
