#pragma once

// Robust least squares from a nearby start. robust_cost.h defines the cost, and manifolds.h the
// parameters. No result costs more than its start.

#include "geometry/estimation/correspondences.h"
#include "geometry/verifier_tuning.h"

namespace tiepoint {

struct RefineOptions {
  // Errors well beyond this count for little.
  double loss_scale_px;
  int max_iterations;
};

// Each of these returns the model near `start` that fits the matches best.
Pose Refine(const Pose& start, const Correspondences& matches, RefineOptions options);
Fundamental Refine(const Fundamental& start, const Correspondences& matches, RefineOptions options);
Homography Refine(const Homography& start, const Correspondences& matches, RefineOptions options);

// Refines a pose while keeping its rotation within `max_rotation_radians` of the start's.
Pose Refine(const Pose& start, const Correspondences& matches, RefineOptions options,
            double max_rotation_radians);

// Refines a pure rotation together with its focal scale, which stays within `focal_scale_range`.
PureRotation Refine(const PureRotation& start, const Correspondences& matches,
                    RefineOptions options, FocalScaleRange focal_scale_range);

}  // namespace tiepoint
