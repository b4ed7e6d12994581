#pragma once

#include <filesystem>
#include <vector>

#include "tiepoint/model.h"

namespace tiepoint {

// Reads a table of names with x, y and z, as people type it and spreadsheets save it. A header may
// put the columns in any order, and add others. Errors name the file and the line.
std::vector<KnownPosition> ReadPositionsFile(const std::filesystem::path& file);

}  // namespace tiepoint
