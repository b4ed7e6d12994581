#pragma once

// The video stage: clips in, and out comes one folder with their chosen frames and with links to
// the photos beside them.

#include <filesystem>
#include <map>
#include <optional>
#include <set>

#include "pipeline/images/missing_stage.h"
#include "pipeline/runtime/runtime.h"
#include "video/video.h"

namespace tiepoint {

struct VideoStageInputs {
  // This is one clip, which joins those that the scene has, or the folder of the scene's clips.
  std::filesystem::path clip_or_folder;
  std::filesystem::path frames_folder;
  VideoOptions options = {};
  // With this, frames that the stage did not write, or could not write again, may be replaced.
  bool replaces_any_frame = false;
  // This is true if the rig file has a rig of several cameras, whose clips need the same instants.
  bool has_rig = false;
};

// Returns where the frames go unless --frames names a folder.
std::filesystem::path DefaultFramesFolderOf(std::filesystem::path database);

// Says which files of the frames folder make up the scene. All names are relative to that folder.
struct SceneOfClips {
  // Tells whether the file of this name is one of the scene's frames or linked photos.
  bool Has(const std::string& name) const;

  // These are the folders of the scene's tracks. Those that this job was given have a summary.
  std::map<std::string, std::optional<FrameExtractionSummary>> track_folders;
  std::set<std::string> photos;
  // This counts the files of the given folder whose frames are used.
  std::size_t clips_of_folder = 0;
  // These clips of the given folder gave no frames.
  std::vector<SkippedFile> unreadable_clips;
};

// Writes the clip's frames that the frames folder lacks, and removes those that are no longer
// chosen. The scene keeps the other clips and photos that it has there.
SceneOfClips WriteFramesOfClip(const VideoStageInputs& inputs, Store& store, Runtime& runtime);

// Does the same for the `clips` of the folder that `scan` describes, and links its photos. If none
// of them can be read, it writes nothing, and the scene has no track.
SceneOfClips WriteFramesOfFolder(const VideoStageInputs& inputs, const PhotoFolderScan& scan,
                                 const std::vector<std::string>& clips, Store& store,
                                 Runtime& runtime);

// Removes the images of the frames that their clips still have, but that are no longer in use.
RemovalCounts RemoveImagesOfDroppedFrames(const VideoStageInputs& inputs, const SceneOfClips& scene,
                                          Store& store);

}  // namespace tiepoint
