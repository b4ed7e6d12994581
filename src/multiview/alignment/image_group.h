#pragma once

#include "multiview/alignment/reconstruction.h"

namespace tiepoint {

// Images that pairs connect, as a scene of their own that is numbered from 0.
struct ImageGroup {
  Scene scene = {};
  std::vector<ScenePair> pairs = {};
  // These are the numbers that its images and cameras have in the whole scene, in ascending order.
  std::vector<std::uint32_t> original_images = {};
  std::vector<std::uint32_t> original_cameras = {};
};

// Returns the connected groups of two or more images, largest first. The images with known poses
// share a frame, and so count as connected. So do the images that a rig took at one instant.
std::vector<ImageGroup> SplitIntoConnectedGroups(ImageGroup whole);

// Returns the groups that the unplaced images form among themselves.
std::vector<ImageGroup> LeftoverGroups(const ImageGroup& group,
                                       const Reconstruction& reconstruction);

}  // namespace tiepoint
