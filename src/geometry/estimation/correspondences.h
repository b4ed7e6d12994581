#pragma once

#include <limits>
#include <span>
#include <vector>

#include "base/lanes.h"
#include "geometry/cameras/bearing_lanes.h"
#include "geometry/cameras/view.h"
#include "geometry/solvers/models.h"
#include "geometry/verifier_tuning.h"

namespace tiepoint {

// All that scoring and refinement read about eight matches. Lanes past the last match hold NaN,
// which no test accepts.
struct alignas(32) MatchBlock {
  // A defaulted constructor would make a vector clear every block before it is filled.
  MatchBlock() {}  // NOLINT(modernize-use-equals-default)

  BearingLanes first;
  BearingLanes second;
  // These two rows invert second.derivative_by_x and second.derivative_by_y: they take a small
  // change of the second bearing to a change in pixels.
  VectorLanes bearing_change_to_pixel_x;
  VectorLanes bearing_change_to_pixel_y;
  // This is the match's weight in the MSAC score, which is 1 unless it is set.
  Lanes msac_weight;
  // This multiplies the match's squared error in least squares. It is less for larger features,
  // which are located less precisely.
  Lanes squared_residual_weight;
  // This is 1 / (a^2 + b^2), where a step of one pixel turns the two bearings by at most a and b.
  // It turns an algebraic error into a lower bound on the error in pixels.
  Lanes algebraic_to_pixel_error_bound;
};

// Indices into a list of matches.
using Indices = std::vector<int>;

// A pair's matches as bearings, laid out for scoring eight at a time.
class Correspondences {
 public:
  Correspondences(const View& first, const View& second, std::span<const Match> matches,
                  const VerifierTuning& tuning = kDefaultVerifierTuning);

  void SetScoreWeight(int index, float weight) {
    blocks_[index / kFloatsPerSimdVector].msac_weight[index % kFloatsPerSimdVector] = weight;
  }

  int size() const { return size_; }
  std::span<const MatchBlock> blocks() const { return blocks_; }

  // Returns the two bearings of one match.
  BearingPair Bearings(unsigned index) const {
    const MatchBlock& block = blocks_[index / kFloatsPerSimdVector];
    const auto get = [lane = index % kFloatsPerSimdVector](const VectorLanes& v) {
      return Eigen::Vector3d(v.x[lane], v.y[lane], v.z[lane]);
    };
    return {get(block.first.ray), get(block.second.ray)};
  }

  // Returns the angle that a pixel spans at the centre of an image, as the mean of both cameras'.
  double radians_per_pixel() const { return radians_per_pixel_; }

  // Returns the chosen matches or, if there are more than `max_size`, that many spread evenly among
  // them.
  Correspondences Subset(std::span<const int> chosen,
                         int max_size = std::numeric_limits<int>::max()) const;

 private:
  Correspondences(int size, double radians_per_pixel);

  // Fills the lanes past the last match with NaN.
  void PadLastBlock();

  int size_;
  double radians_per_pixel_;
  std::vector<MatchBlock> blocks_;
};

}  // namespace tiepoint
