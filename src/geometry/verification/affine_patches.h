#pragma once

#include <span>

#include "geometry/cameras/view.h"
#include "geometry/verifier_tuning.h"

namespace tiepoint {

// Returns the candidates, in their order, that lie in affine patches: groups of neighbours that one
// affine map fits more closely than chance would. It needs only a few percent of true candidates,
// the likeliest of which should come first, and uses scales and angles if both views have them.
Matches KeepMatchesInAffinePatches(const View& first, const View& second,
                                   std::span<const Match> candidates,
                                   const VerifierTuning::AffinePatches& tuning);

}  // namespace tiepoint
