#pragma once

// Measures how well the poses of two images explain their matches.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "geometry/cameras/view.h"
#include "geometry/solvers/models.h"

namespace tiepoint {

// A verified pair of images that are numbered from 0, with a sample of its inliers.
struct SampledPair {
  std::uint32_t first = 0;
  std::uint32_t second = 0;
  // This is the number of its unguided inliers.
  std::size_t strength = 0;
  std::vector<BearingPair> bearings = {};
};

// Returns the bearings of a few of the inliers, evenly spread through the list.
std::vector<BearingPair> SampleBearings(const View& first, const View& second,
                                        std::span<const Match> inliers);

// Returns the median of the angles, in radians, by which a ray of each match must turn to meet the
// other in front of both cameras. It stays small if the baseline is short and its direction is
// therefore noisy. `focal_scale` multiplies the focal lengths with which the bearings were found.
double MisfitOfPoses(const CameraPose& first, const CameraPose& second,
                     std::span<const BearingPair> bearings, double focal_scale = 1);

}  // namespace tiepoint
