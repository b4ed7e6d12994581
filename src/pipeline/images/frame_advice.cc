#include "pipeline/images/frame_advice.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace tiepoint {
namespace {

// A scene of fewer images than this gets advice on how to have more.
constexpr std::size_t kMinImagesWithoutAdvice = 5;

std::string_view HowToGetMoreFrames(const VideoStageInputs& inputs, const SceneOfClips& scene,
                                    std::size_t frames) {
  if (std::cmp_equal(frames, inputs.options.max_frames)) return "give a higher --max-frames";
  std::size_t frames_in_clips = 0;
  for (const auto& [folder, summary] : scene.track_folders)
    frames_in_clips += summary ? summary->frames_in_clip : 0;
  if (frames == frames_in_clips) return "the video has no more, so add another clip or photos";
  if (inputs.options.frame_rate > 0) return "give a higher --frame-rate, or 0 to go by motion";
  // Release 0.1 recorded no source, and did not read a short clip again with shorter strides.
  const auto is_from_old_release = [&](const auto& track) {
    const std::optional<TrackRecord> record = ReadTrackRecord(inputs.frames_folder / track.first);
    return record && !record->source;
  };
  if (std::ranges::any_of(scene.track_folders, is_from_old_release))
    return "an earlier release took fewer of a short clip, so give its clip to `run --force`";
  return "the view hardly changes, so film for longer while you walk around the subject, or give "
         "a --frame-rate if only a small object moves";
}

}  // namespace

void WarnOfUnsuitableFrames(const VideoStageInputs& inputs, const SceneOfClips& scene,
                            std::size_t frames, Progress& progress) {
  if (frames + scene.photos.size() < kMinImagesWithoutAdvice) {
    progress.Warning(fmt::format("{} frame(s) are few for a model; {}", frames,
                                 HowToGetMoreFrames(inputs, scene, frames)));
  }
  if (inputs.has_rig && inputs.options.frame_rate == 0 && scene.track_folders.size() > 1) {
    progress.Warning(
        "frames that are chosen by motion are at other instants in each clip; give a "
        "--frame-rate if the clips are the rig's");
  }
}

}  // namespace tiepoint
