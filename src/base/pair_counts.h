#pragma once

namespace tiepoint {

// The numbers of one pair's matches at each step of verification. A step that was not taken has -1.
struct PairMatchCounts {
  // The number of matches that were discarded for lying on an overlay, such as a logo.
  int on_overlay = -1;
  // The number of matches whose neighbours move as their keypoints' scales and angles predict, or
  // that lie in affine patches if those were sought. Where neither was tested, it is the inliers.
  int coherent = -1;
  // The number of inliers of the best model, even if they were too few to verify the pair.
  int inliers = -1;
  // The number of inliers after guided matching.
  int guided = -1;

  bool operator==(const PairMatchCounts&) const = default;
};

}  // namespace tiepoint
