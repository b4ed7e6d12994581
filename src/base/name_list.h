#pragma once

// Reads image lists and pair lists, as people type them and as other programs write them.

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/hash.h"

namespace tiepoint {

// Looks up an image by a name that a user typed. An exact match comes first. Otherwise the name may
// have its accents composed differently, backslashes or another letter case, or be a full path
// through any folder that has the photo folder's name.
class ImageNameIndex {
 public:
  // `names` are the images' names, which are relative to the photo folder `folder`.
  ImageNameIndex(std::span<const std::string> names, const std::filesystem::path& folder);

  // Returns the image's index in `names`, or nothing if the name fits no image or fits several.
  std::optional<std::size_t> Find(std::string_view name) const;

 private:
  // The photo folder's last component, case-folded and between slashes, as in "/photos/".
  std::string photo_folder_name_;
  std::unordered_map<std::string, std::size_t> index_by_exact_name_;
  // `index_by_nfc_name_` and `index_by_case_folded_name_` map a normalised name to its image's
  // index, or to nothing if several images share it.
  std::unordered_map<std::string, std::optional<std::size_t>> index_by_nfc_name_;
  std::unordered_map<std::string, std::optional<std::size_t>> index_by_case_folded_name_;
};

// A list of images or of pairs. In a file, each line names one image or two. Blanks, commas or
// semicolons separate the names, and '#' begins a comment. A name that contains those characters
// needs quotes only if the line could otherwise mean different images.
class ImageList {
 public:
  // Reads the file. The errors of this class name the file and, where there is one, the line.
  explicit ImageList(const std::filesystem::path& file);

  // Takes names from memory, two after each other for a pair. Errors call the list `title`.
  ImageList(std::string title, std::vector<std::string> names)
      : title_(std::move(title)), names_(std::move(names)) {}

  // Reads each line as one name, and returns the images' indices in the names of `index`.
  std::vector<std::size_t> ImageIndices(const ImageNameIndex& index) const;

  // Reads each line as two names, and returns the pairs of indices in the names of `index`. A line
  // that pairs an image with itself is skipped.
  std::vector<std::pair<std::size_t, std::size_t>> Pairs(const ImageNameIndex& index) const;

  // This is like Pairs(), but it is no error if the list has none.
  std::vector<std::pair<std::size_t, std::size_t>> PairsIfAny(const ImageNameIndex& index) const;

  // Returns the hash of the file's text, or 0 for names from memory.
  Hash HashOfText() const { return is_from_file_ ? HashOf(text_) : 0; }

 private:
  // Returns the indices of all the listed images, in the order of the file.
  std::vector<std::size_t> ListedImageIndices(const ImageNameIndex& index,
                                              std::size_t names_per_line) const;

  std::string title_;
  bool is_from_file_ = false;
  std::vector<std::string> names_;
  // The file's text as UTF-8, with a '\n' after every line.
  std::string text_;
};

}  // namespace tiepoint
