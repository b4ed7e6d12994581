// Reads the description that `ffmpeg -i` prints, which spares users the need for ffprobe:
//
//   libavformat    59. 27.100 / 59. 27.100
//   Stream #0:0[0x1]: Video: hevc, yuv420p10le(tv, bt2020nc/bt2020/arib-std-b67, top first), ...
//     Side data:
//       spherical: equirectangular (0.000000/0.000000/0.000000)
//   Stream #0:1[0x2]: Subtitle: mov_text (tx3g / 0x67337874)

#include "video/clip_streams.h"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/predicate.hpp>
#include <map>

#include "base/text.h"
#include "video/ffmpeg_process.h"

namespace tiepoint {
namespace {

// This is the major and minor version of libavformat in ffmpeg 5.1.
constexpr std::pair kFirstLibavformatWithFpsMode{59, 27};

bool ContainsAnyOf(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](auto part) { return boost::contains(text, part); });
}

class StreamListParser {
 public:
  void AddLine(std::string_view line) {
    line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
    const std::vector<TextWord> words = SplitWords(line, " #:.[(");
    const auto number = [&](std::size_t i) { return ParseNumber<int>(words[i].text).value_or(0); };
    if (words.size() < 2) return;
    if (line.starts_with("libavformat ") && words.size() > 2) {
      streams_.ffmpeg_has_fps_mode =
          std::pair(number(1), number(2)) >= kFirstLibavformatWithFpsMode;
    } else if (line.starts_with("Stream #") && words.size() > 2) {
      AddStream(number(2), line);
    } else if (track_ != nullptr &&
               (line.starts_with("spherical: ") || line.starts_with("Spherical Mapping: "))) {
      track_->projection = boost::contains(line, ": equirectangular")
                               ? TrackProjection::kEquirectangular
                               : TrackProjection::kOtherSpherical;
    }
  }

  ClipStreams Finish() && {
    for (auto& [stream, track] : tracks_by_stream_) {
      track.index = static_cast<int>(streams_.tracks.size());
      streams_.tracks.push_back(track);
    }
    return std::move(streams_);
  }

 private:
  void AddStream(int stream, std::string_view line) {
    track_ = nullptr;
    if (!streams_.subtitles && ContainsAnyOf(line, {": Subtitle: mov_text", ": Subtitle: subrip",
                                                    ": Subtitle: ass", ": Subtitle: webvtt"})) {
      streams_.subtitles = stream;
    }
    if (!boost::contains(line, ": Video: ") || boost::contains(line, "(attached pic)")) return;
    track_ = &tracks_by_stream_[stream];
    track_->is_interlaced = ContainsAnyOf(line, {"top first", "bottom first", "coded first"});
    track_->is_hdr = ContainsAnyOf(line, {"/arib-std-b67", "/smpte2084"});
    track_->names_colour_space = !ContainsAnyOf(line, {"unknown/"});
  }

  ClipStreams streams_;
  // A stream is listed once for each programme that it belongs to.
  std::map<int, VideoTrack> tracks_by_stream_;
  // This is the track that the next lines describe, if it is a video's.
  VideoTrack* track_ = nullptr;
};

}  // namespace

ClipStreams ProbeClip(const Clip& clip, const std::stop_token& stop) {
  StreamListParser parser;
  // With no output, ffmpeg describes its input and then fails.
  FfmpegProcess process(
      clip, FfmpegProcess::InputArguments(), [&](std::string_view line) { parser.AddLine(line); },
      [](std::string_view /*line*/) {}, stop);
  std::array<std::byte, 1024> ignored{};
  while (process.Read(ignored)) {
  }
  process.Wait();
  return std::move(parser).Finish();
}

}  // namespace tiepoint
