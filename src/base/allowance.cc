#include "base/allowance.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <string>
#include <thread>

#include "base/inline.h"

namespace tiepoint {
namespace {

namespace fs = std::filesystem;

// Zeros where the file is missing or says "max"; version 1 says -1.
std::pair<std::int64_t, std::int64_t> NumbersIn(const fs::path& file) {
  std::pair<std::int64_t, std::int64_t> numbers;
  std::ifstream(file) >> numbers.first >> numbers.second;
  return numbers;
}

void Tighten(GroupLimits& limits, const fs::path& group) {
  const std::pair version_one(NumbersIn(group / "cpu.cfs_quota_us").first,
                              NumbersIn(group / "cpu.cfs_period_us").first);
  for (const auto& [quota, period] : {NumbersIn(group / "cpu.max"), version_one}) {
    if (quota <= 0 || period <= 0) continue;
    const auto cores = static_cast<int>(DivideRoundingUp(quota, period));
    limits.cores = std::min(cores, limits.cores.value_or(cores));
  }
  for (const char* file : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
    const std::int64_t bytes = NumbersIn(group / file).first;
    if (bytes > 0)
      limits.memory_bytes = std::min<std::size_t>(bytes, limits.memory_bytes.value_or(bytes));
  }
}

const GroupLimits& OwnLimits() {
  static const GroupLimits limits = ReadGroupLimits("/");
  return limits;
}

}  // namespace

GroupLimits ReadGroupLimits(const fs::path& root) {
  GroupLimits limits;
  std::ifstream memberships(root / "proc/self/cgroup");
  std::string number;
  std::string controllers;  // Empty in version 2.
  std::string path;
  while (std::getline(memberships, number, ':') && std::getline(memberships, controllers, ':') &&
         std::getline(memberships, path)) {
    // A container may have its own group mounted at the top, under a path that leads nowhere.
    fs::path group = root / "sys/fs/cgroup" / controllers;
    Tighten(limits, group);
    for (const fs::path& part : fs::path(path).relative_path()) Tighten(limits, group /= part);
  }
  return limits;
}

int AvailableCores() {
  cpu_set_t allowed;
  const int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                        ? CPU_COUNT(&allowed)
                        : std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
  return std::min(cores, OwnLimits().cores.value_or(cores));
}

std::size_t AvailableMemoryBytes() {
  std::size_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) == 0) bytes = std::min<std::size_t>(bytes, limit.rlim_cur);
  }
  return std::min(bytes, OwnLimits().memory_bytes.value_or(bytes));
}

}  // namespace tiepoint
