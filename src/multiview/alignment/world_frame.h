#pragma once

#include "multiview/alignment/reconstruction.h"

namespace tiepoint {

struct WorldFrame {
  FrameSource source = FrameSource::kArbitrary;
  // Its residuals number the images as the scene does.
  std::optional<Georeference> georeference = {};
};

// Moves a reconstruction into the frame that users get, which is the first of these that it has:
//
// 1. That of the known poses. Each image that has one is then placed, with or without points.
// 2. That of the earlier model.
// 3. Metres east, north and up, if the placed images' GPS positions fit it.
// 4. One in which the centres' mean is the origin, z points up, and the median depth is 10.
//
// A rig's scale stays in the last three, unless GPS or the user's own frame says otherwise.
WorldFrame MoveIntoWorldFrame(const Scene& scene, Reconstruction& reconstruction);

// Moves a reconstruction so that its poses fit the `targets`, of which there is one or none for
// each image. If those are all of one spot, the median depth becomes 10. Returns false if no placed
// image has a target.
bool FitToTargetPoses(const Scene& scene, std::span<const std::optional<CameraPose>> targets,
                      Reconstruction& reconstruction);

}  // namespace tiepoint
