#pragma once

// Tests whether chance could explain a model's inliers.

#include <span>

#include "geometry/cameras/view.h"
#include "geometry/verification/two_view_fit.h"

namespace tiepoint {

// What a search for a model has found, and what it would find among unrelated matches.
struct ModelSupport {
  int candidates;
  int inliers;
  // Any this many candidates fit some model.
  int sample_size;
  // This is the probability that an unrelated candidate fits the model.
  double chance;
  // This is the number of models that could have been tried.
  double log_models_tried;
};

// Returns the natural logarithm of the number of false alarms: how many of the models would be
// expected to have that many inliers by chance.
double LogFalseAlarms(const ModelSupport& support);

// Tells whether a fit's inliers are too many to be chance, and whether chance ones are few among
// them. `problem` must have been made from the `candidates`.
bool IsSupportBeyondChance(const View& first, const View& second, std::span<const Match> candidates,
                           const TwoViewFitProblem& problem, const TwoViewFit& fit);

}  // namespace tiepoint
