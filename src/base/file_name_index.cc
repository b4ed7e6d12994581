#include "base/file_name_index.h"

#include "base/unicode.h"

namespace tiepoint {

namespace fs = std::filesystem;

fs::path FileNameIndex::SpellingOnDisk(const fs::path& name) {
  std::error_code unusable;
  if (!name.has_relative_path() || fs::exists(root_ / name, unusable)) return name;
  const fs::path folder = SpellingOnDisk(name.parent_path());
  const std::map<std::string, std::string>& names = ListingOf(folder).by_composed_name;
  const auto found = names.find(ToNfc(name.filename().native()));
  return found == names.end() ? name : folder / found->second;
}

std::vector<fs::path> FileNameIndex::FindWithAnyExtension(const fs::path& name) {
  const fs::path folder = SpellingOnDisk(name.parent_path());
  const auto [first, end] =
      ListingOf(folder).by_folded_stem.equal_range(CaseFolded(name.filename().native()));
  std::vector<fs::path> files;
  for (auto entry = first; entry != end; ++entry) files.push_back(folder / entry->second);
  return files;
}

const FileNameIndex::FolderListing& FileNameIndex::ListingOf(const fs::path& folder) {
  const auto [entry, is_new] = listings_by_subfolder_.try_emplace(folder);
  FolderListing& listing = entry->second;
  std::error_code missing;
  if (!is_new || !fs::is_directory(root_ / folder, missing)) return listing;
  for (const fs::path& file : fs::directory_iterator(root_ / folder)) {
    listing.by_composed_name.emplace(ToNfc(file.filename().native()), file.filename());
    listing.by_folded_stem.emplace(CaseFolded(file.stem().native()), file.filename());
  }
  return listing;
}

}  // namespace tiepoint
