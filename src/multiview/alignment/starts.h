#pragma once

// The global start and the incremental one, and the choice between their results.

#include "multiview/alignment/global_orientation.h"
#include "multiview/alignment/reconstruction.h"
#include "multiview/alignment/runtime.h"

namespace tiepoint {

// What both kinds of start work from.
struct StartingPoint {
  const Scene& scene;
  std::span<const ScenePair> pairs;
  GlobalOrientation orientation;
  std::vector<double> parallax_of_pair;
  MeasuredTracks tracks;
};

// Starts globally and, where that may not be enough, also from the best pairs. Returns the best
// result.
Reconstruction BestOfStarts(const StartingPoint& start, const AlignmentRuntime& runtime);

// Refines the placed images' rough poses, adds the others, and removes those without support.
void RefineAndGrow(Reconstruction& reconstruction, const MeasuredTracks& tracks,
                   const AlignmentRuntime& runtime);

// Tells whether nearly all the images are placed, and most of their measurements agree.
bool IsWellSupported(const Scene& scene, const Reconstruction& reconstruction,
                     const MeasuredTracks& tracks, int threads);

// Tells whether a reconstruction is so large and so well supported that no other start is worth its
// time.
bool IsSettled(const Scene& scene, const Reconstruction& reconstruction,
               const MeasuredTracks& tracks, int threads);

// Tells whether the challenger explains the tracks better, or places more images and explains them
// nearly as well.
bool IsBetter(const Reconstruction& challenger, const Reconstruction& holder,
              const MeasuredTracks& tracks, int threads);

}  // namespace tiepoint
