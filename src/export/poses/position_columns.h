#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>

namespace tiepoint {

// These are the indices of a table's columns of the name, x, y and z.
using PositionColumns = std::array<std::size_t, 4>;

// Returns the columns that the titles name, or nothing if they are no header of positions. Throws
// if two titles fit equally well, or if they are of latitudes and longitudes.
std::optional<PositionColumns> ColumnsInHeader(std::span<const std::string> titles);

}  // namespace tiepoint
