// HDR is taken to linear light in which white is 1. Möbius's curve then leaves the darker tones as
// they are, and compresses the rest so that the clip's highlights just fit.
//
// White is 203 cd/m² by ITU-R BT.2408, but 100 in much converted footage, which would come out dark
// and give fewer features. So a clip's own highlights count as white if they are dimmer than 203.

#include "video/tone_mapping.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <vector>

#include "base/median.h"
#include "video/ffmpeg_process.h"

namespace tiepoint {
namespace {

constexpr double kReferenceWhiteNits = 203;
constexpr double kMinWhiteNits = 100;
// The curve leaves at least this much room above white, for the frames that were not sampled.
constexpr double kMinPeakPerWhite = 1.2;
// The highlights are this quantile of the samples of so many key frames, each shrunk to a square.
constexpr double kHighlightQuantile = 0.999;
constexpr int kKeyFramesSampledForHighlights = 16;
constexpr std::size_t kHighlightSampleSidePx = 128;

std::string FiltersToLinearLight(const VideoTrack& track, double white_nits) {
  return fmt::format(
      "{}zscale=t=linear:npl={:.0f},format=gbrpf32le,zscale=p=bt709",
      track.names_colour_space ? "" : "setparams=colorspace=bt2020nc:color_primaries=bt2020,",
      white_nits);
}

// If ffmpeg fails, this returns 0, and decoding the track then finds the cause.
double HighlightNitsOf(const Clip& clip, const ClipStreams& streams, const VideoTrack& track,
                       const std::stop_token& stop) {
  // One thread conceals any damage in the same way on every machine.
  std::vector<std::string> arguments{"-threads", "1", "-skip_frame", "nokey"};
  std::ranges::move(FfmpegProcess::InputArguments(), std::back_inserter(arguments));
  arguments.insert(arguments.end(),
                   {"-map", fmt::format("0:V:{}", track.index), "-vf",
                    fmt::format("zscale=w={0}:h={0}:f=point,{1}", kHighlightSampleSidePx,
                                FiltersToLinearLight(track, kReferenceWhiteNits)),
                    streams.FrameSyncOption(), "passthrough", "-frames:v",
                    std::to_string(kKeyFramesSampledForHighlights), "-f", "rawvideo", "pipe:1"});
  const auto ignore = [](std::string_view /*line*/) {};
  FfmpegProcess process(clip, std::move(arguments), ignore, ignore, stop);
  std::vector<float> samples, frame(3 * kHighlightSampleSidePx * kHighlightSampleSidePx);
  while (process.Read(std::as_writable_bytes(std::span(frame))))
    std::ranges::copy_if(frame, std::back_inserter(samples),
                         [](float x) { return std::isfinite(x); });
  process.Wait();
  return kReferenceWhiteNits * QuantileOrZero(std::move(samples), kHighlightQuantile);
}

}  // namespace

std::string ToneMappingFilters(const Clip& clip, const ClipStreams& streams,
                               const VideoTrack& track, const std::stop_token& stop) {
  const double highlight_nits = HighlightNitsOf(clip, streams, track, stop);
  const double white_nits = std::clamp(highlight_nits, kMinWhiteNits, kReferenceWhiteNits);
  return fmt::format(
      "{},tonemap=mobius:param=0.6:peak={:.2f}:desat=0,zscale=t=bt709:m=bt709:r=tv,format=yuv420p",
      FiltersToLinearLight(track, white_nits),
      std::max(highlight_nits / white_nits, kMinPeakPerWhite));
}

}  // namespace tiepoint
