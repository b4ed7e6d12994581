#pragma once

// What this process may use of the machine, which in a container or a batch job is not all of it.

#include <cstddef>
#include <filesystem>
#include <optional>

namespace tiepoint {

struct GroupLimits {
  std::optional<int> cores;  // A quota of time, rounded up.
  std::optional<std::size_t> memory_bytes;
};

// The tightest limits of this process's control groups, version 1 or 2, and of their parents.
// `root` stands for "/".
GroupLimits ReadGroupLimits(const std::filesystem::path& root);

int AvailableCores();
std::size_t AvailableMemoryBytes();

}  // namespace tiepoint
