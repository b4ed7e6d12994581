#pragma once

// Tells whether a folder of clips is the shoot that a frames folder was made from.

#include "pipeline/images/video_stage.h"
#include "video/frames_folder.h"

namespace tiepoint {

// Throws if the frames folder, which has these `contents`, was made from another folder and has
// none of the `clips`. Its links would otherwise lead to other photos of the same names.
void RequireSameShootOfClips(const VideoStageInputs& inputs, const std::vector<std::string>& clips,
                             const FramesFolderContents& contents);

}  // namespace tiepoint
