#pragma once

// The two containers in which OpenSfM keeps its data.

#include <filesystem>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "tiepoint/features.h"

namespace tiepoint::exports {

struct NumpyArray {
  std::string name;
  std::string type;   // Such as "<f4".
  std::string shape;  // As Python prints a tuple.
  std::span<const std::byte> data;
};

void WriteNpz(const std::filesystem::path& path, std::span<const NumpyArray> arrays);

// A gzipped pickle of a dictionary from names to NumPy arrays of two columns.
void WritePickledMatches(const std::filesystem::path& path,
                         std::span<const std::pair<std::string, Matches>> matches);

}  // namespace tiepoint::exports
