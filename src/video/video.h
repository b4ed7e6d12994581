#pragma once

// Turns one video track of a clip into a folder of its chosen frames.

#include <cstddef>
#include <filesystem>
#include <stop_token>
#include <string>

#include "tiepoint/progress.h"
#include "video/clip.h"
#include "video/frame_files.h"
#include "video/options.h"

namespace tiepoint {

// A video track, and the folder for its frames.
struct TrackToExtract {
  const Clip& clip;
  std::filesystem::path folder;
  int track = 0;
  // This is the clip's name within the scene.
  std::string name = {};
  bool is_from_folder = false;
  // Without this, the frames before the first zoom name no camera, as those of release 0.1 do not.
  bool names_first_camera = true;
};

// What all clips of a job are read with.
struct FrameExtractionContext {
  VideoOptions options;
  FrameOverwritePolicy policy;
  int threads;
  Progress& progress;
  std::stop_token stop;
  // With this, a frame rate gives the same instants of every clip.
  bool has_rig = false;
};

// What WriteFrames() found in a track.
struct FrameExtractionSummary {
  // The number of frames that could be decoded.
  std::size_t frames_in_clip = 0;
  // This is true if the folder was already current, so that the clip was not decoded.
  bool reused_existing_frames = false;
  // This is true if the clip was read to its end without any sign of damage.
  bool is_clip_undamaged = true;
  int tracks_in_clip = 1;
};

// Makes the folder hold the track's chosen frames and no others. Throws, with the folder unchanged,
// if it holds frames that the policy protects. A clip that is damaged in part gives a warning.
FrameExtractionSummary WriteFrames(const TrackToExtract& track,
                                   const FrameExtractionContext& context);

// Throws an UnreadableClip unless the clip's first track gives frames.
void RequireReadableClip(const Clip& clip, const std::stop_token& stop);

// Returns whether the frames in `folder` are from the clip. If their record does not say, as one of
// release 0.1 does not, this may decode the start of the clip.
bool HoldsFramesOf(const std::filesystem::path& folder, const Clip& clip,
                   const FrameExtractionContext& context);

}  // namespace tiepoint
