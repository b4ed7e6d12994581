#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace tiepoint {

// Finds files below a folder by name, whether the name's accents are composed or decomposed (see
// ToNfc()). It lists each subfolder once and remembers the result. It is not thread-safe.
class FileNameIndex {
 public:
  explicit FileNameIndex(std::filesystem::path root) : root_(std::move(root)) {}

  // Returns the name as it is spelt on disk, or as it was given if there is no such file.
  std::filesystem::path SpellingOnDisk(const std::filesystem::path& name);

  // Returns the files whose names are `name` followed by one extension, ignoring letter case.
  std::vector<std::filesystem::path> FindWithAnyExtension(const std::filesystem::path& name);

 private:
  // The file names in one folder, as they are on disk, under two kinds of normalised key.
  struct FolderListing {
    std::map<std::string, std::string> by_composed_name;
    std::multimap<std::string, std::string> by_folded_stem;
  };

  const FolderListing& ListingOf(const std::filesystem::path& folder);

  std::filesystem::path root_;
  std::map<std::string, FolderListing> listings_by_subfolder_;
};

}  // namespace tiepoint
