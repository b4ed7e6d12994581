#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "geometry/cameras/view.h"
#include "geometry/verifier_tuning.h"

namespace tiepoint {

// A lens that distorts otherwise than its camera says costs a pair true matches, most of all near
// the rim of the images. This class notices that, and wins them back. Its arguments must outlive
// it.
class ImageRimInlierRecovery {
 public:
  ImageRimInlierRecovery(const View& first, const View& second, std::span<const Match> matches,
                         const VerifierTuning::RimInlierRecovery& tuning);

  // Tells whether, of the first `sampling_pool_size` matches, clearly more were rejected at the rim
  // than further in.
  bool RejectsTooManyMatchesAtRim(std::span<const int> inliers, int sampling_pool_size) const;

  // Appends to `inliers` the matches that continue the motion of the inliers nearest to them.
  void ExtendInliersOutwards(double max_error_px, std::vector<int>& inliers) const;

 private:
  std::vector<std::uint8_t> InlierFlags(std::span<const int> inliers) const;
  // Returns the square of the radius of a match's outer keypoint, as a share of the way to a
  // corner.
  double SquaredRelativeRadius(int index) const;

  const View& first_;
  const View& second_;
  std::span<const Match> matches_;
  const VerifierTuning::RimInlierRecovery& tuning_;
  double first_inverse_squared_half_diagonal_;
  double second_inverse_squared_half_diagonal_;
};

}  // namespace tiepoint
