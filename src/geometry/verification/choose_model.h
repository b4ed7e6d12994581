#pragma once

// Step 3 of verification: deciding which kind of pair the estimated models describe.

#include "geometry/verification/estimate.h"

namespace tiepoint {

// Returns the models of a calibrated, uncalibrated, planar or panoramic pair, with their inliers.
// If nothing was estimated, the kind is `kNone` and there are no inliers.
TwoViewFit ChooseModel(const TwoViewFitProblem& problem, ModelEstimates estimates);

// Estimates and chooses the models of matches that were inliers before, and so need no filter.
TwoViewModels FitModelsToInliers(const Correspondences& inliers, FocalLengthCertainty focal,
                                 const VerifyOptions& options);

}  // namespace tiepoint
