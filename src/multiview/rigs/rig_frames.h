#pragma once

// What the frames of a reconstruction's rigs mean for the other steps of alignment.

#include "multiview/alignment/reconstruction.h"
#include "multiview/alignment/stations.h"

namespace tiepoint {

// Returns the sets of two or more images that were taken at one instant by mounts of one rigid
// body. `body_of_mount` has a number for each mount's body.
std::vector<std::vector<MountedImage>> GroupIntoFrames(
    const Scene& scene, std::span<const std::uint32_t> body_of_mount);

// Places all images of each frame that has a placed one, where their mounts say. Held poses stay.
void CompleteFrames(Reconstruction& reconstruction);

// Takes an image out of its frame, so that it is placed by its own matches alone.
void DetachFromFrame(std::uint32_t image, BundleRigs& rigs);

// Links the stations of each frame's placed images, which the rig holds together without points.
void LinkStationsOfFrames(const Reconstruction& reconstruction, StationGraph& stations);

}  // namespace tiepoint
