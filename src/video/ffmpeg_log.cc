#include "video/ffmpeg_log.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/erase.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/trim.hpp>

#include "base/text.h"
#include "video/ffmpeg_process.h"

namespace tiepoint {
namespace {

constexpr std::size_t kMaxComplaints = 3;
constexpr std::array<std::string_view, 5> kLevels{"[info] ", "[warning] ", "[error] ", "[fatal] ",
                                                  "[panic] "};

// From "01:02:03.45, start: ...". Gives 0 for "N/A".
double ParseClock(std::string_view text) {
  double seconds = 0;
  for (const Word& part : SplitWords(text.substr(0, text.find(',')), ":")) {
    seconds = 60 * seconds + ParseNumber<double>(part.text).value_or(0);
  }
  return seconds;
}

// From "Stream #0:0: Video: ..., yuv420p(tv, bt2020nc/bt2020/arib-std-b67, progressive), ...".
// The matrix is the first of the three names, and a name that stands alone is all three.
ColourMatrix ParseMatrix(std::string_view text) {
  for (const Word& word : SplitWords(text, " ,()")) {
    if (word.text.starts_with("bt709")) return kBt709;
    if (word.text.starts_with("bt2020")) return kBt2020;
  }
  return kBt601;
}

}  // namespace

void FfmpegLog::Add(std::string_view line) {
  const std::string_view level =
      std::ranges::min(kLevels, {}, [&](std::string_view tag) { return line.find(tag); });
  const std::size_t place = line.find(level);
  if (place == std::string_view::npos) {
    last_stray_line_ = line;
    return;
  }
  std::string text(line.substr(place + level.size()));
  if (level == "[info] ") {
    AddInformation(text);
  } else if (level != "[warning] " || boost::icontains(text, "corrupt")) {
    AddComplaint(std::move(text));  // A packet that is cut short is only a warning to ffmpeg.
  }
}

void FfmpegLog::AddInformation(const std::string& text) {
  constexpr std::string_view kDuration = "  Duration: ";
  if (text.starts_with(kDuration)) stated_seconds_ = ParseClock(text.substr(kDuration.size()));
  // The output's stream is described last.
  if (text.starts_with("  Stream #") && boost::contains(text, ": Video: ")) {
    matrix_ = ParseMatrix(text);
  }
}

void FfmpegLog::AddComplaint(std::string text) {
  found_too_many_pixels_ |= text.find("exceeds specified max pixel count") != std::string::npos;
  found_no_video_ |= boost::contains(text, "matches no streams");
  boost::erase_all(text, fmt::format("{}: ", FfmpegProcess::kInput));
  boost::trim_if(text, [](char c) { return c == ' ' || c == '.'; });
  // These only repeat that the input could not be opened.
  if (text.starts_with("Error opening input file")) return;
  if (text.empty() || std::ranges::count(complaints_, text) > 0) return;
  complaints_.push_back(std::move(text));
  if (complaints_.size() > kMaxComplaints) complaints_.pop_front();
}

std::string FfmpegLog::Complaints() const {
  return fmt::format("{}", fmt::join(complaints_, "; "));
}

std::string FfmpegLog::LastWords() const {
  return complaints_.empty() ? last_stray_line_ : Complaints();
}

}  // namespace tiepoint
