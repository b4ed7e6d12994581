#pragma once

// A camera splits a long recording into chapter files, whose names tell their order.

#include <optional>
#include <string>

namespace tiepoint {

// The place of a clip in a series of files that may be one recording.
struct Chapter {
  // This is the same for all files of the series.
  std::string series;
  long number = 0;

  auto operator<=>(const Chapter&) const = default;
};

// Returns the chapter whose frames a folder holds, such as "day1/GX020017.MP4". A folder that is
// not named as a numbered clip gives none.
std::optional<Chapter> ChapterOfFolder(const std::string& folder);

}  // namespace tiepoint
