// Fuzzes what Tiepoint reads of a clip without ffmpeg: its subtitles, its boxes and its name, and
// the tags of its frames. The input's first byte picks the parser.

#include <array>
#include <cmath>

#include "entry.h"
#include "pairing/rules/chapters.h"
#include "scratch.h"
#include "video/clip.h"
#include "video/frame_files.h"
#include "video/frame_jpeg.h"
#include "video/frame_tags.h"
#include "video/subtitles.h"

namespace tiepoint {
namespace {

// Whatever position a frame gets must fit into its tags.
void ParseAsSubtitles(std::string_view text) {
  const Telemetry telemetry = ReadSubtitleFile(WriteScratch("clip.srt", text));
  const std::string frame(kFrameHeaderBytes + 100, 'x');
  for (const double seconds : {0.0, 0.5, 1.5, 60.0}) {
    Expect(telemetry.ZoomAt(seconds) >= 0);
    const std::optional<GpsFix> position = telemetry.PositionAt(seconds);
    if (!position) continue;
    Expect(std::isfinite(position->latitude_degrees + position->longitude_degrees +
                         position->altitude_m.value_or(0)));
    Expect(WithoutFrameTags(WithFrameTags(frame, {.position = position})) == frame);
  }
}

void ParseAsClip(std::string_view bytes) {
  Expect(Clip(WriteScratch("clip.mp4", bytes)).MovieDurationSeconds().value_or(1) > 0);
}

void ParseAsFrame(std::string_view bytes) {
  HasMarkOfFrame(WriteScratch("frame.jpg", bytes));
  Expect(WithoutFrameTags(std::string(bytes)).size() <= bytes.size());
}

void ParseAsName(std::string_view name) {
  ChapterOfFolder(std::string(name));
  const std::optional<std::size_t> number = FrameNumberOf(name);
  Expect(!number || FramePath("", *number).native() == name);
}

}  // namespace

void Feed(std::string_view bytes) {
  constexpr std::array kParsers{ParseAsSubtitles, ParseAsClip, ParseAsFrame, ParseAsName};
  const auto parse = kParsers[TakeByte(bytes) % kParsers.size()];
  parse(bytes);
}

}  // namespace tiepoint
