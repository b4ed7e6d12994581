#pragma once

#include <Eigen/Core>
#include <vector>

#include "image/photo.h"

namespace tiepoint::datasets {

// Warped crops of one large texture, in a shuffled order: what a camera sees from a jittered grid
// of places above it, at any heading, a little tilted and at varying heights. The texture wraps
// round, so that every crop has as many neighbours as one in the middle.
class Survey {
 public:
  static constexpr int kFewestImages = 64;  // Or a crop would meet itself round the wrap.

  using Raster = Eigen::MatrixX<std::uint8_t>;  // By x and y. It may outgrow a GreyImage.

  // The height of a crop is 3/4 of its width.
  Survey(int count, int width, std::uint32_t seed);

  GreyImage Crop(std::size_t index) const;

  // The pairs in which one crop shows at least this share of the other.
  std::vector<std::pair<std::size_t, std::size_t>> PairsThatShare(double share) const;

 private:
  struct Placement {
    Eigen::Vector2d below;
    Eigen::Matrix3d ground_from_pixel;  // Relative to `below`.
  };

  double ShareSeen(const Placement& of, const Placement& by) const;

  int width_;
  int height_;
  std::vector<Placement> placements_;
  Raster ground_;
};

}  // namespace tiepoint::datasets
