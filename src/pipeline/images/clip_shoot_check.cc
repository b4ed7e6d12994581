#include "pipeline/images/clip_shoot_check.h"

#include <algorithm>

#include "base/fail.h"
#include "base/file.h"

namespace tiepoint {

void RequireSameShootOfClips(const VideoStageInputs& inputs, const std::vector<std::string>& clips,
                             const FramesFolderContents& contents) {
  const auto is_known = [&](const std::string& name) {
    try {
      return contents.RecordedFolderOf(Clip(inputs.clip_or_folder / name).content_id(), 0)
          .has_value();
    } catch (const UnreadableClip&) {
      return false;
    }
  };
  if (inputs.replaces_any_frame || contents.source_folder.empty() ||
      contents.track_folders.empty() || IsSameFile(contents.source_folder, inputs.clip_or_folder) ||
      std::ranges::any_of(clips, is_known)) {
    return;
  }
  Fail(
      "{}: these are not the clips that {} was made from, which were in {}; name a new database "
      "or other --frames, or give --force to put them in their place",
      inputs.clip_or_folder.string(), inputs.frames_folder.string(),
      contents.source_folder.string());
}

}  // namespace tiepoint
