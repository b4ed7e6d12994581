#pragma once

#include "base/sparse_model.h"
#include "base/timeline.h"
#include "multiview/adjustment/bundle_adjustment.h"
#include "multiview/alignment/scene.h"
#include "tiepoint/progress.h"

namespace tiepoint {

// What alignment runs with. Only the adjuster can change its result.
struct AlignmentRuntime {
  int threads;
  Progress& progress;
  StageTimeline& timeline;
  // A stop request makes alignment throw Interrupted.
  std::stop_token stop = {};
  BundleAdjuster adjust = AdjustBundle;
};

// Finds the poses of the scene's images, refines its cameras, and triangulates its points, which
// have no colours yet. If no image can be placed, the model has no piece, and says why of each.
SparseModel AlignScene(const Scene& scene, std::vector<ScenePair> pairs,
                       const AlignmentRuntime& runtime);

}  // namespace tiepoint
