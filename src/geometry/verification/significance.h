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

// Tells whether the `inliers` of a pair's models are too many to be chance among its `candidates`,
// and whether chance ones are few among them.
bool IsSupportBeyondChance(const View& first, const View& second, std::span<const Match> candidates,
                           std::span<const Match> inliers, const TwoViewModels& models,
                           const VerifyOptions& options, const VerifierTuning& tuning);

}  // namespace tiepoint
