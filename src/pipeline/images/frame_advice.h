#pragma once

// Tells the user when the chosen frames are unlikely to give a model, and what to change.

#include "pipeline/images/video_stage.h"

namespace tiepoint {

// `frames` counts those of the scene's frames that are in use.
void WarnOfUnsuitableFrames(const VideoStageInputs& inputs, const SceneOfClips& scene,
                            std::size_t frames, Progress& progress);

}  // namespace tiepoint
