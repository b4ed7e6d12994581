#pragma once

#include <algorithm>

#include "multiview/alignment/reconstruction.h"

namespace tiepoint {

// Images that pairs connect, as a scene of their own that is numbered from 0.
struct ImageGroup {
  // These return the group's own number for one of its images or cameras in the whole scene.
  std::uint32_t NumberOfImage(std::uint32_t original) const {
    return std::ranges::lower_bound(original_images, original) - original_images.begin();
  }
  std::uint32_t NumberOfCamera(std::uint32_t original) const {
    return std::ranges::lower_bound(original_cameras, original) - original_cameras.begin();
  }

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
