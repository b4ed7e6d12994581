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

// Finds a name as it is, or else with backslashes, in another letter case or as a full path.
class NameIndex {
 public:
  explicit NameIndex(std::span<const std::string> names);

  std::optional<std::size_t> Find(std::string_view name) const;

 private:
  std::unordered_map<std::string, std::size_t> exact_;
  std::unordered_map<std::string, std::optional<std::size_t>> folded_;  // Empty if ambiguous.
};

// Each line names one image, or two. Blanks, commas or semicolons separate them, and '#' begins a
// comment. Quotes are needed only where the names that there are leave a line ambiguous.
class NameList {
 public:
  // Errors name the file, and the line.
  explicit NameList(const std::filesystem::path& file);
  NameList(std::string file_name, std::vector<std::string> lines);

  // Places in `names`.
  std::vector<std::size_t> Singles(std::span<const std::string> names) const;
  std::vector<std::pair<std::size_t, std::size_t>> Pairs(std::span<const std::string> names) const;

 private:
  std::vector<std::size_t> Resolve(std::span<const std::string> names, std::size_t per_line) const;

  std::string file_name_;
  std::vector<std::string> lines_;
};

}  // namespace tiepoint
