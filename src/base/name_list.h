#pragma once

// Lists of image names, as people type them and other programs write them.

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace tiepoint {

// Finds a name as it is, or else with its accents spelt otherwise, with backslashes, in another
// letter case, or as a full path through a folder that is named as `folder` is, wherever that lies.
class NameIndex {
 public:
  NameIndex(std::span<const std::string> names, const std::filesystem::path& folder);

  std::optional<std::size_t> Find(std::string_view name) const;

 private:
  std::string folder_;  // Folded, between slashes.
  std::unordered_map<std::string, std::size_t> exact_;
  // In these two, a key that several names share has no place.
  std::unordered_map<std::string, std::optional<std::size_t>> composed_;
  std::unordered_map<std::string, std::optional<std::size_t>> folded_;
};

// Each line names one image, or two. Blanks, commas or semicolons separate them, and '#' begins a
// comment. Quotes are needed only where the names that there are leave a line ambiguous.
class NameList {
 public:
  // Errors name the file, and the line.
  explicit NameList(const std::filesystem::path& file);

  // Places in the index's names.
  std::vector<std::size_t> Singles(const NameIndex& index) const;
  std::vector<std::pair<std::size_t, std::size_t>> Pairs(const NameIndex& index) const;

 private:
  std::vector<std::size_t> Resolve(const NameIndex& index, std::size_t per_line) const;

  std::string file_name_;
  std::string text_;  // Each line ends with '\n'.
};

}  // namespace tiepoint
