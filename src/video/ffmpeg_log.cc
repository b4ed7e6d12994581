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

constexpr std::size_t kMaxFfmpegErrorsKept = 3;
constexpr std::array<std::string_view, 5> kFfmpegLogLevelTags{"[info] ", "[warning] ", "[error] ",
                                                              "[fatal] ", "[panic] "};

// Returns the seconds in a text such as "01:02:03.45, start: ...", or 0 for "N/A".
double ParseDurationSeconds(std::string_view text) {
  double seconds = 0;
  for (const TextWord& part : SplitWords(text.substr(0, text.find(',')), ":")) {
    seconds = 60 * seconds + ParseNumber<double>(part.text).value_or(0);
  }
  return seconds;
}

// Returns the colour matrix that a stream's description names, as in "Stream #0:0: Video: ...,
// yuv420p(tv, bt2020nc/bt2020/arib-std-b67, progressive), ...". The three names are the matrix, the
// primaries and the transfer function; a single name stands for all three.
YCbCrMatrix ParseColourMatrix(std::string_view text) {
  for (const TextWord& word : SplitWords(text, " ,()")) {
    if (word.text.starts_with("bt709")) return kBt709;
    if (word.text.starts_with("bt2020")) return kBt2020;
  }
  return kBt601;
}

}  // namespace

void FfmpegLog::AddLine(std::string_view line) {
  // The line's level is the tag that comes first in it, since its text may quote another.
  const std::string_view level = std::ranges::min(
      kFfmpegLogLevelTags, {}, [&](std::string_view tag) { return line.find(tag); });
  const std::size_t tag_offset = line.find(level);
  if (tag_offset == std::string_view::npos) {
    last_line_without_log_level_ = line;
    return;
  }
  std::string text(line.substr(tag_offset + level.size()));
  if (level == "[info] ") {
    ParseInfoLine(text);
  } else if (level != "[warning] " || boost::icontains(text, "corrupt")) {
    // Warnings of corruption count as errors, because ffmpeg only warns of a truncated packet.
    RecordError(std::move(text));
  }
}

void FfmpegLog::ParseInfoLine(const std::string& text) {
  constexpr std::string_view kDuration = "  Duration: ";
  if (text.starts_with(kDuration))
    duration_seconds_ = ParseDurationSeconds(text.substr(kDuration.size()));
  // ffmpeg describes the output stream after the input's, so the output's matrix is what remains.
  if (text.starts_with("  Stream #") && boost::contains(text, ": Video: ")) {
    colour_matrix_ = ParseColourMatrix(text);
  }
}

void FfmpegLog::RecordError(std::string text) {
  found_oversized_frame_ |= text.find("exceeds specified max pixel count") != std::string::npos;
  found_no_video_ |= boost::contains(text, "matches no streams");
  constexpr std::string_view kNoSuchFilter = "No such filter: ";
  if (text.starts_with(kNoSuchFilter)) missing_filter_ = text.substr(kNoSuchFilter.size());
  boost::erase_all(text, fmt::format("{}: ", FfmpegProcess::kInputPath));
  boost::trim_if(text, [](char c) { return c == ' ' || c == '.'; });
  // Lines that start like this only repeat an earlier error, so they are dropped.
  if (text.starts_with("Error opening input file")) return;
  if (text.empty() || std::ranges::count(recent_errors_, text) > 0) return;
  recent_errors_.push_back(std::move(text));
  if (recent_errors_.size() > kMaxFfmpegErrorsKept) recent_errors_.pop_front();
}

std::string FfmpegLog::ErrorSummary() const {
  return fmt::format("{}", fmt::join(recent_errors_, "; "));
}

std::string FfmpegLog::FailureReason() const {
  return recent_errors_.empty() ? last_line_without_log_level_ : ErrorSummary();
}

}  // namespace tiepoint
