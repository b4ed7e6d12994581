#pragma once

// The first part of the view-graph stage: known poses and verified pairs in, false pairs out.

#include <set>

#include "multiview/pose_check.h"
#include "pipeline/runtime/runtime.h"
#include "store/store.h"

namespace tiepoint {

struct PairsRefutedByPoses {
  std::set<ImagePair> pairs;
  // This is PoseCheck::contradiction.
  std::string contradiction;
};

// Judges those of the verified pairs whose images both have known poses.
PairsRefutedByPoses CheckPairsAgainstKnownPoses(std::span<const ContentOrderedPair> pairs,
                                                KnownPoseUse use, Store& store, Runtime& runtime);

}  // namespace tiepoint
