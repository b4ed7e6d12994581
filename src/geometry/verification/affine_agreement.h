#pragma once

#include <span>
#include <vector>

#include "geometry/cameras/view.h"
#include "geometry/verifier_tuning.h"

namespace tiepoint {

// This counts one match's neighbours, which are the matches near it in the first image.
struct MatchNeighbourCounts {
  // This is the match's affine agreement: the number of neighbours that have about its change of
  // scale and angle, and land about where that change predicts.
  int affine_consistent;
  // This is the number of matches within the radius of a crowd, including the match itself.
  int within_crowding_radius;
};

// Returns the counts of each match. True matches agree with their neighbours, and chance ones
// almost never do. The keypoints of both views must have scales and angles. The matches before
// `first_counted` serve only as neighbours, and their own counts mean nothing.
std::vector<MatchNeighbourCounts> CountNeighbours(const View& first, const View& second,
                                                  std::span<const Match> matches,
                                                  const VerifierTuning::AffineAgreement& tuning,
                                                  int first_counted = 0);

}  // namespace tiepoint
