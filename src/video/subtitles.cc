// DJI's drones write one of these forms under each cue's times:
//
//   [focal_len : 240] [latitude: 47.1] [longitude: 8.5] [rel_alt: 20.0 abs_alt: 450.0]
//   [dzoom_ratio: 10000] [latitude : 47.1] [longtitude : 8.5] [altitude: 450.0]
//   DZOOM 1.000, GPS (8.5, 47.1, 19), D 24.3m, H 20.0m       (or RTK in the place of GPS)
//   HOME(8.4,47.0) GPS(8.5,47.1,19) BAROMETER:20.0
//   GPS(47.1,8.5,0.0M) BAROMETER:20.0M
//
// In brackets the longitude comes first, and the third number counts satellites. If that number has
// a unit, the latitude comes first. H, BAROMETER and rel_alt are heights above the take-off point.

#include "video/subtitles.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <cctype>
#include <charconv>
#include <cmath>
#include <utility>

#include "base/fail.h"
#include "base/text.h"
#include "base/text_file.h"
#include "video/ffmpeg_process.h"

namespace tiepoint {
namespace {

// A cue's position serves for this long before and after it, since the slowest drones write one a
// second, and some begin with the second one.
constexpr double kMaxSecondsFromCue = 1;
// Cues give their times in milliseconds, cut off or rounded.
constexpr double kCueTimeSlackSeconds = 0.001;
constexpr double kMaxAltitudeMetres = 100'000;

// Returns what follows the first whole word `key` and any spaces or colon, or nothing without one.
std::optional<std::string_view> TextAfterKey(std::string_view text, std::string_view key) {
  const auto is_in_word = [&](std::size_t i) {
    return i < text.size() && (std::isalpha(static_cast<unsigned char>(text[i])) != 0 ||
                               text[i] == '_' || text[i] == '.');
  };
  for (std::size_t at = text.find(key); at != text.npos; at = text.find(key, at + 1)) {
    if (is_in_word(at - 1) || is_in_word(at + key.size())) continue;
    return text.substr(std::min(text.find_first_not_of(" \t:", at + key.size()), text.size()));
  }
  return std::nullopt;
}

// Returns the number with which the text starts, if any. Throws if it has a decimal comma.
std::optional<double> LeadingNumber(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || !std::isfinite(value)) return std::nullopt;
  const std::string_view rest(end, text.end());
  if (rest.size() > 1 && rest[0] == ',' && std::isdigit(static_cast<unsigned char>(rest[1])) != 0)
    Fail("a number has a comma in it; write a decimal point");
  return value;
}

// Returns the number after the first of the `keys` that has one.
std::optional<double> NumberAfterKey(std::string_view text,
                                     std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    if (const auto number = LeadingNumber(TextAfterKey(text, key).value_or(""))) return number;
  }
  return std::nullopt;
}

// Returns the latitude and longitude in a text such as "(8.5, 47.1, 19), D 24.3m".
std::optional<GpsFix> PositionInBrackets(std::string_view text) {
  if (!text.starts_with('(')) return std::nullopt;
  const std::vector<TextWord> words = SplitWords(text.substr(0, text.find(')')), "(, \t");
  if (words.size() < 2 || words.size() > 3) Fail("a position must have two or three numbers");
  const std::optional<double> first = LeadingNumber(words[0].text);
  const std::optional<double> second = LeadingNumber(words[1].text);
  if (!first || !second) return std::nullopt;
  const bool is_latitude_first = words.size() == 3 && words[2].text.ends_with('m');
  return is_latitude_first ? GpsFix{*first, *second, {}} : GpsFix{*second, *first, {}};
}

// Returns the position in a cue's text, which is in lower case. A receiver with no fix gives none.
std::optional<GpsFix> PositionInCue(std::string_view text) {
  const std::optional<double> latitude = NumberAfterKey(text, {"latitude"});
  const std::optional<double> longitude = NumberAfterKey(text, {"longitude", "longtitude"});
  std::optional<GpsFix> fix;
  if (latitude && longitude) fix = GpsFix{*latitude, *longitude, {}};
  for (const std::string_view key : {"rtk", "gps"}) {
    if (!fix) fix = PositionInBrackets(TextAfterKey(text, key).value_or(""));
  }
  if (!fix || (fix->latitude_degrees == 0 && fix->longitude_degrees == 0)) return std::nullopt;
  fix->altitude_m = NumberAfterKey(text, {"abs_alt", "altitude", "rel_alt", "barometer", "h"});
  if (std::abs(fix->latitude_degrees) > 90 || std::abs(fix->longitude_degrees) > 180 ||
      std::abs(fix->altitude_m.value_or(0)) > kMaxAltitudeMetres) {
    Fail("latitude {}, longitude {} and altitude {} are not on the earth", fix->latitude_degrees,
         fix->longitude_degrees, fix->altitude_m.value_or(0));
  }
  return fix;
}

double ZoomInCue(std::string_view text) {
  const std::optional<double> focal = NumberAfterKey(text, {"focal_len"});
  const std::optional<double> digital = NumberAfterKey(text, {"dzoom_ratio", "dzoom"});
  return focal || digital ? focal.value_or(1) * digital.value_or(1) : 0;
}

// No clip lasts this long, which is over 30 years.
constexpr double kMaxCueSeconds = 1e9;

// Returns the seconds in a text that starts as " 00:01:02,345" does.
double ParseCueTime(std::string_view text) {
  const std::vector<TextWord> words = SplitWords(text, " \t\r");
  std::string time(words.empty() ? "" : words[0].text);
  std::ranges::replace(time, ',', '.');
  if (time.find(':') == std::string::npos) Fail("\"{}\" is no time", ShortenedForMessage(time));
  double seconds = 0;
  for (const TextWord& part : SplitWords(time, ":")) {
    const std::optional<double> number = ParseNumber<double>(part.text);
    if (number) seconds = 60 * seconds + *number;
    if (!number || !(std::abs(seconds) <= kMaxCueSeconds))
      Fail("\"{}\" is no time", ShortenedForMessage(time));
  }
  return seconds;
}

// Reads SubRip text line by line. A cue runs from one line of times to the next.
class TelemetryParser {
 public:
  // The `source` names the text in messages.
  explicit TelemetryParser(std::string source) : source_(std::move(source)) {}

  void AddLine(std::string_view line) {
    ++line_number_;
    if (line.find("-->") != std::string_view::npos) {
      EndCue();
      times_ = line;
      cue_line_number_ = line_number_;
    } else {
      text_.append(line) += '\n';
    }
  }

  Telemetry Finish() && {
    EndCue();
    if (times_.empty() && telemetry_.problem.empty())
      telemetry_.problem = source_ + ": there is no line of times, as SubRip has";
    std::ranges::stable_sort(telemetry_.positions, {}, &TelemetryCue::start_seconds);
    std::ranges::stable_sort(telemetry_.zooms, {}, &TelemetryCue::start_seconds);
    return std::move(telemetry_);
  }

 private:
  void EndCue() try {
    std::string text = boost::to_lower_copy(std::exchange(text_, {}));
    boost::replace_all(text, "\u00A0", " ");
    const std::optional<GpsFix> position = PositionInCue(text);
    TelemetryCue cue{.zoom = ZoomInCue(text)};
    if (!position && cue.zoom <= 0) return;
    if (times_.empty()) Fail("a position comes before the first line of times");
    cue.start_seconds = ParseCueTime(times_.substr(0, times_.find("-->")));
    cue.end_seconds = ParseCueTime(times_.substr(times_.find("-->") + 3));
    if (cue.zoom > 0) telemetry_.zooms.push_back(cue);
    if (!position) return;
    cue.position = *position;
    telemetry_.positions.push_back(cue);
  } catch (const Error& error) {
    if (telemetry_.problem.empty())
      telemetry_.problem = fmt::format("{}:{}: {}", source_, cue_line_number_, error.what());
  }

  std::string source_;
  Telemetry telemetry_;
  std::size_t line_number_ = 0;
  // These three describe the cue that is being read.
  std::size_t cue_line_number_ = 1;
  std::string times_;
  std::string text_;
};

// Returns the first cue that starts after this time.
auto FirstCueAfter(const std::vector<TelemetryCue>& cues, double seconds) {
  return std::ranges::upper_bound(cues, seconds + kCueTimeSlackSeconds, {},
                                  &TelemetryCue::start_seconds);
}

GpsFix PositionBetween(GpsFix from, const GpsFix& to, double share) {
  from.latitude_degrees += share * (to.latitude_degrees - from.latitude_degrees);
  // The remainders take the short way across the 180th meridian.
  const double east = std::remainder(to.longitude_degrees - from.longitude_degrees, 360);
  from.longitude_degrees = std::remainder(from.longitude_degrees + share * east, 360);
  if (from.altitude_m && to.altitude_m)
    from.altitude_m = std::lerp(*from.altitude_m, *to.altitude_m, share);
  return from;
}

}  // namespace

std::optional<GpsFix> Telemetry::PositionAt(double seconds) const {
  const auto next = FirstCueAfter(positions, seconds);
  const auto next_starts_by = [&](double time) {
    return next != positions.end() && next->start_seconds <= time + kMaxSecondsFromCue;
  };
  if (next == positions.begin() || seconds > std::prev(next)->end_seconds + kMaxSecondsFromCue)
    return next_starts_by(seconds) ? std::optional(next->position) : std::nullopt;
  const TelemetryCue& cue = *std::prev(next);
  if (!next_starts_by(cue.end_seconds)) return cue.position;
  const double share = (seconds - cue.start_seconds) / (next->start_seconds - cue.start_seconds);
  return PositionBetween(cue.position, next->position, std::max(share, 0.0));
}

double Telemetry::ZoomAt(double seconds) const {
  if (zooms.empty()) return 0;
  const auto next = FirstCueAfter(zooms, seconds);
  return (next == zooms.begin() ? next : std::prev(next))->zoom;
}

std::filesystem::path SubtitleFileOf(const std::filesystem::path& clip) {
  for (const char* extension : {".SRT", ".srt"}) {
    std::filesystem::path file = std::filesystem::path(clip).replace_extension(extension);
    std::error_code missing;
    if (std::filesystem::is_regular_file(file, missing)) return file;
  }
  return {};
}

Telemetry ReadSubtitleFile(const std::filesystem::path& file) try {
  TelemetryParser parser(file.string());
  ForEachLine(file, kMaxSubtitleBytes,
              [&](std::string_view line, std::size_t /*number*/) { parser.AddLine(line); });
  return std::move(parser).Finish();
} catch (const Error& error) {
  return {.positions = {}, .zooms = {}, .problem = error.what()};
}

Telemetry ReadSubtitleStream(const Clip& clip, int stream, const std::stop_token& stop) {
  TelemetryParser parser(clip.name() + "'s subtitles");
  std::vector<std::string> arguments = FfmpegProcess::InputArguments();
  arguments.insert(arguments.end(), {"-map", fmt::format("0:{}", stream), "-f", "srt", "pipe:1"});
  const auto ignore = [](std::string_view /*line*/) {};
  FfmpegProcess process(clip, std::move(arguments), ignore, ignore, stop);
  std::string text;
  for (bool has_more = true; has_more;) {
    std::array<char, 1 << 16> chunk{};
    has_more = process.Read(std::as_writable_bytes(std::span(chunk)));
    // The last chunk is not filled, and the text has no zero bytes.
    text.append(chunk.begin(), std::ranges::find(chunk, 0));
    if (text.size() <= kMaxSubtitleBytes) continue;
    return {.positions = {},
            .zooms = {},
            .problem = fmt::format("{}: its subtitles are over the limit of {} MiB", clip.name(),
                                   kMaxSubtitleBytes / kMebibyte)};
  }
  const int exit_code = process.Wait();
  for (std::size_t begin = 0; begin < text.size();) {
    const std::size_t end = std::min(text.find('\n', begin), text.size());
    parser.AddLine(std::string_view(text).substr(begin, end - begin));
    begin = end + 1;
  }
  Telemetry telemetry = std::move(parser).Finish();
  if (exit_code != 0) telemetry.problem = clip.name() + ": ffmpeg cannot read all its subtitles";
  return telemetry;
}

}  // namespace tiepoint
