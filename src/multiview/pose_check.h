#pragma once

// Judges known poses by the verified pairs, and then the pairs by the poses.

#include <string>

#include "multiview/pose_misfit.h"

namespace tiepoint {

// Says whether alignment keeps the known poses as they are.
enum class KnownPoseUse : std::uint8_t { kHeld, kRefined };

constexpr const char* kAdviceOnUnexplainedPoses =
    "no other axes or inverse would fit either, so check that each name has its own photo's pose, "
    "and that the intrinsics are right";

struct PoseCheckOptions {
  KnownPoseUse use = KnownPoseUse::kHeld;
  // Without this, the focal lengths may be far off, which must not pass for an error of the poses.
  bool are_focal_lengths_given = false;
};

struct PoseCheck {
  // If the poses as a whole contradict the matches, this says by how much, and what the likely
  // cause is. The lists below are then empty.
  std::string contradiction;
  // This is the misfit of a typical strong pair.
  double typical_misfit_radians = 0;
  // The poses show that the focal lengths are this many times as long as was thought.
  double focal_scale = 1;
  // These images' poses contradict nearly all of their matches, and so refute no pair.
  std::vector<std::uint32_t> doubtful_images;
  // These are indices of pairs. Both lists ascend.
  std::vector<std::size_t> false_pairs;
};

// `poses` has an element for each image. Both images of each pair must have a pose.
PoseCheck CheckKnownPoses(std::span<const std::optional<CameraPose>> poses,
                          std::span<const SampledPair> pairs, const PoseCheckOptions& options);

}  // namespace tiepoint
