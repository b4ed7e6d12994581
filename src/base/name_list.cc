#include "base/name_list.h"

#include <algorithm>

#include "base/fail.h"
#include "base/file.h"
#include "base/text.h"
#include "base/text_file.h"
#include "base/unicode.h"

namespace tiepoint {
namespace {

constexpr std::string_view kImageNameSeparators = " \t,;";
// No more words of a line than this are tried as names, which bounds the work on a wrong file.
constexpr std::size_t kMaxWordsPerNameListLine = 64;
constexpr std::uint64_t kMaxNameListFileBytes = kGibibyte;

// Returns the name case-folded, with forward slashes, and without parts such as "./".
std::string CaseFoldedNormalPath(std::string_view name) {
  std::string folded = CaseFolded(name);
  std::ranges::replace(folded, '\\', '/');
  return std::filesystem::path(folded).lexically_normal();
}

using WordSpan = std::span<const TextWord>;

// Returns the index of the image whose name is all of `words`. Several words are looked up as they
// were typed, with the separators between them.
std::optional<std::size_t> FindImageNamedByWords(const ImageNameIndex& index, WordSpan words) {
  if (words.size() == 1) {
    const std::optional<std::size_t> image = index.Find(words[0].text);
    return image ? image : index.Find(words[0].with_quotes);
  }
  return index.Find({words.front().with_quotes.begin(), words.back().with_quotes.end()});
}

// Finds every way to divide `words` into `name_count` names of images, which is 1 or 2. Returns the
// images' indices, `name_count` for each way.
std::vector<std::size_t> FindAllSplitsIntoImageNames(const ImageNameIndex& index, WordSpan words,
                                                     std::size_t name_count) {
  std::vector<std::size_t> images;
  if (name_count == 1) {
    if (const auto image = FindImageNamedByWords(index, words)) images.push_back(*image);
    return images;
  }
  for (std::size_t cut = 1; cut < words.size(); ++cut) {
    const auto first = FindImageNamedByWords(index, words.first(cut));
    const auto second = first ? FindImageNamedByWords(index, words.subspan(cut)) : std::nullopt;
    if (first && second) images.insert(images.end(), {*first, *second});
  }
  return images;
}

// Throws an Error that says why `words` are not the names of `name_count` images.
[[noreturn]] void FailAsUnknownNames(const ImageNameIndex& index, WordSpan words,
                                     std::size_t name_count) {
  if (name_count == 2 && words.size() != 2) {
    Fail("expected two image names, but found {}",
         words.size() == 1 ? "one" : fmt::format("{} words that do not make two", words.size()));
  }
  if (name_count == 2)
    words = FindImageNamedByWords(index, words.first(1)) ? words.last(1) : words.first(1);
  const std::string_view name =
      words.size() == 1
          ? words[0].text
          : std::string_view(words.front().with_quotes.begin(), words.back().with_quotes.end());
  Fail("no image is named \"{}\"{}", name,
       IsUtf8(name) ? "" : "; that is not UTF-8, so save the file as UTF-8");
}

// Returns the indices of the images that a line names, or none for a blank line or a comment. A '#'
// may belong to a name, so the whole line is tried first, and then the part before each '#'.
std::vector<std::size_t> ImagesNamedOnLine(const ImageNameIndex& index, std::string_view line,
                                           std::size_t name_count) {
  const std::vector<TextWord> all = SplitWords(line, kImageNameSeparators);
  const auto begins_comment = [](const TextWord& word) {
    return word.with_quotes.starts_with('#');
  };
  for (std::size_t end = std::min(all.size(), kMaxWordsPerNameListLine); end > 0; --end) {
    if (end < all.size() && !begins_comment(all[end])) continue;
    std::vector<std::size_t> images =
        FindAllSplitsIntoImageNames(index, WordSpan(all).first(end), name_count);
    if (images.size() > name_count)
      Fail("these names can be divided in several ways; put them in quotes");
    if (!images.empty()) return images;
  }
  const WordSpan words(all.begin(), std::ranges::find_if(all, begins_comment));
  if (words.empty()) return {};
  FailAsUnknownNames(index, words, name_count);
}

// Takes the images two by two. Retrieval tools often list an image as its own nearest neighbour.
std::vector<std::pair<std::size_t, std::size_t>> PairsOfDifferentImages(
    std::span<const std::size_t> images) {
  std::vector<std::pair<std::size_t, std::size_t>> pairs;
  for (std::size_t i = 0; i < images.size(); i += 2) {
    if (images[i] != images[i + 1]) pairs.emplace_back(images[i], images[i + 1]);
  }
  return pairs;
}

}  // namespace

ImageNameIndex::ImageNameIndex(std::span<const std::string> names,
                               const std::filesystem::path& folder)
    : photo_folder_name_(fmt::format(
          "/{}/", CaseFoldedNormalPath(
                      (folder / "").lexically_normal().parent_path().filename().native()))) {
  for (std::size_t i = 0; i < names.size(); ++i) {
    index_by_exact_name_.emplace(names[i], i);
    const auto add = [i](auto& index_by_key, std::string key) {
      const auto [entry, is_new] = index_by_key.emplace(std::move(key), i);
      if (!is_new) entry->second.reset();
    };
    add(index_by_nfc_name_, ToNfc(names[i]));
    add(index_by_case_folded_name_, CaseFoldedNormalPath(names[i]));
  }
}

std::optional<std::size_t> ImageNameIndex::Find(std::string_view name) const {
  if (const auto found = index_by_exact_name_.find(std::string(name));
      found != index_by_exact_name_.end())
    return found->second;
  if (const auto found = index_by_nfc_name_.find(ToNfc(name)); found != index_by_nfc_name_.end())
    return found->second;
  std::string rest = CaseFoldedNormalPath(name);
  const bool is_full_path = rest.starts_with('/') || rest.find(":/") == 1;
  while (!index_by_case_folded_name_.contains(rest)) {
    const std::size_t folder = fmt::format("/{}", rest).find(photo_folder_name_);
    if (!is_full_path || folder == std::string::npos) return std::nullopt;
    rest.erase(0, folder + photo_folder_name_.size() - 1);
  }
  return index_by_case_folded_name_.at(rest);
}

ImageList::ImageList(const std::filesystem::path& file) : title_(file), is_from_file_(true) {
  ForEachLine(file, kMaxNameListFileBytes, [&](std::string_view line, std::size_t number) {
    // A CSV file that is meant for Excel may name its separator in a first line such as "sep=;".
    const bool names_separator = number == 1 && line.starts_with("sep=") && line.size() == 5;
    if (!names_separator) text_ += line;
    text_ += '\n';
  });
}

std::vector<std::size_t> ImageList::ListedImageIndices(const ImageNameIndex& index,
                                                       std::size_t names_per_line) const {
  std::vector<std::size_t> images;
  for (const std::string& name : names_) {
    const std::optional<std::size_t> image = index.Find(name);
    if (!image) Fail("{}: no image is named \"{}\"", title_, ShortenedForMessage(name));
    images.push_back(*image);
  }
  std::string_view rest = text_;
  for (std::size_t number = 1; !rest.empty(); ++number) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(line.size() + 1);
    try {
      std::ranges::copy(ImagesNamedOnLine(index, line, names_per_line), std::back_inserter(images));
    } catch (const Error& error) {
      FailAtLine(title_, number, error.what());
    }
  }
  return images;
}

std::vector<std::size_t> ImageList::ImageIndices(const ImageNameIndex& index) const {
  std::vector<std::size_t> images = ListedImageIndices(index, 1);
  if (images.empty()) Fail("{}: it lists no images", title_);
  return images;
}

std::vector<std::pair<std::size_t, std::size_t>> ImageList::Pairs(
    const ImageNameIndex& index) const {
  const std::vector<std::size_t> images = ListedImageIndices(index, 2);
  if (images.empty()) Fail("{}: it lists no pairs", title_);
  return PairsOfDifferentImages(images);
}

std::vector<std::pair<std::size_t, std::size_t>> ImageList::PairsIfAny(
    const ImageNameIndex& index) const {
  return PairsOfDifferentImages(ListedImageIndices(index, 2));
}

}  // namespace tiepoint
