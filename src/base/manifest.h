#pragma once

// A hidden file lists what Tiepoint wrote into a folder, so that it later removes nothing else.

#include <filesystem>
#include <set>
#include <string>

namespace tiepoint {

inline constexpr std::string_view kManifestName = ".tiepoint-files";

// Returns the manifest's entry for the file or link `name` in `folder`.
std::string ManifestEntry(const std::filesystem::path& folder, const std::filesystem::path& name);

// Returns the entries of the folder's manifest, or nothing if it has none.
std::string ReadManifest(const std::filesystem::path& folder);

// Returns the files that the folder's manifest lists, and that are still as they were written.
std::set<std::filesystem::path> UnchangedFiles(const std::filesystem::path& folder);

}  // namespace tiepoint
