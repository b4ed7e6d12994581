#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace tiepoint {

// Finds files below a folder however their accents are spelt. It lists each subfolder once, and is
// for one thread at a time.
class FolderIndex {
 public:
  explicit FolderIndex(std::filesystem::path root) : root_(std::move(root)) {}

  // Returns the name as it is spelt on disk, or as it was given if there is no such file.
  std::filesystem::path SpellingOf(const std::filesystem::path& name);

  // Returns the files that are named `name` and then one extension, in any letter case.
  std::vector<std::filesystem::path> WithAnyExtension(const std::filesystem::path& name);

 private:
  struct Listing {
    std::map<std::string, std::string> by_composed_name;
    std::multimap<std::string, std::string> by_folded_stem;
  };

  const Listing& ListingOf(const std::filesystem::path& folder);

  std::filesystem::path root_;
  std::map<std::string, Listing> listings_;
};

}  // namespace tiepoint
