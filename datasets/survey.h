#pragma once

#include <Eigen/Core>
#include <vector>

#include "datasets/ground.h"
#include "image/photo.h"

namespace tiepoint::datasets {

// A synthetic aerial survey, whose photos are warped crops of one large texture, in a shuffled
// order. The camera looks down from a jittered grid of positions, at any heading, a little tilted
// and at varying heights. The texture wraps round, so that every crop has as many neighbours as one
// in the middle.
class Survey {
 public:
  // With fewer images, the ground would be so small that a crop overlapped itself round the wrap.
  static constexpr int kMinImages = 64;

  // Lays out `count` crops that are `width` pixels wide, and 3/4 of that high.
  Survey(int count, int width, std::uint32_t seed);

  // Renders the photo with the given index.
  GreyImage Crop(std::size_t index) const;

  // Returns the pairs of crops in which one shows at least this share of the other's area.
  std::vector<std::pair<std::size_t, std::size_t>> PairsThatShare(double share) const;

 private:
  // Where one crop lies on the ground.
  struct Placement {
    // The point of the ground straight below the camera, in texels.
    Eigen::Vector2d nadir;
    // The homography from the crop's pixels to the ground, relative to `nadir`.
    Eigen::Matrix3d ground_from_pixel;
  };

  // Returns the share of the crop `of` that the crop `by` also shows, measured on a grid of
  // samples.
  double ShareSeen(const Placement& of, const Placement& by) const;

  int width_;
  int height_;
  std::vector<Placement> placements_;
  Ground ground_;
};

}  // namespace tiepoint::datasets
