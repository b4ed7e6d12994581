// These names are understood, with any video's extension:
//
//   GH010017, GH020017 (also GX and GS)    GoPro: the chapter, and then the recording
//   GOPR0017, GP010017, GP020017           older GoPros, whose first chapter has no number
//   DJI_20240131120000_0017_D              DJI: the time at which the file begins, and its number
//   DJI_0017, 00017, C0017, MVI_0017       any other name that has a number
//
// Only GoPro's tell a chapter from the next recording. Taking one for the other costs a few pairs.

#include "pairing/rules/chapters.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <string_view>

#include "base/clip_names.h"
#include "base/text.h"

namespace tiepoint {
namespace {

constexpr std::string_view kDecimalDigits = "0123456789";

// Tells whether the text starts as the pattern does, in which '#' stands for a digit.
bool StartsWithDigitPattern(std::string_view text, std::string_view pattern) {
  return std::ranges::equal(pattern, text.substr(0, pattern.size()), [](char wanted, char letter) {
    return wanted == '#' ? kDecimalDigits.find(letter) != std::string_view::npos : wanted == letter;
  });
}

// Returns the chapter that a clip's name tells, without its folder and extension.
std::optional<Chapter> ChapterOfStem(std::string stem) {
  if (StartsWithDigitPattern(stem, "GOPR####")) stem = fmt::format("GP00{}", stem.substr(4));
  if (StartsWithDigitPattern(stem, "DJI_##############_")) stem.erase(4, 15);
  const bool is_gopro = std::ranges::any_of(
      std::initializer_list<std::string_view>{"GH######", "GX######", "GS######", "GP######"},
      [&](std::string_view pattern) { return StartsWithDigitPattern(stem, pattern); });
  const std::size_t last = is_gopro ? 3 : stem.find_last_of(kDecimalDigits);
  if (last == std::string::npos) return std::nullopt;
  const std::size_t first = stem.find_last_not_of(kDecimalDigits, last) + 1;
  const std::optional<int> number = ParseNumber<int>(stem.substr(first, last + 1 - first));
  if (!number) return std::nullopt;
  return Chapter{fmt::format("{}#{}", stem.substr(0, first), stem.substr(last + 1)), *number};
}

}  // namespace

std::optional<Chapter> ChapterOfFolder(const std::string& folder) {
  std::filesystem::path clip = folder;
  if (clip.extension().native().starts_with(kTrackFolderSuffix)) clip.replace_extension();
  if (!HasVideoExtension(clip)) return std::nullopt;
  const std::string extensions = folder.substr(folder.find_last_of('.', clip.native().size() - 1));
  std::optional<Chapter> chapter = ChapterOfStem(clip.stem());
  if (chapter) chapter->series = clip.parent_path() / (chapter->series + extensions);
  return chapter;
}

}  // namespace tiepoint
