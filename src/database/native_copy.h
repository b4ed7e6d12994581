#pragma once

#include <cstdint>
#include <filesystem>

namespace tiepoint {

enum class ColmapLayout : std::uint8_t { kVersion3Dot8, kVersion3Dot13, kVersion4 };

// Makes a new database with just the tables and columns that this version of COLMAP would have.
void WriteNativeCopy(const std::filesystem::path& from, const std::filesystem::path& to,
                     ColmapLayout layout);

}  // namespace tiepoint
