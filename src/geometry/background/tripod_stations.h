#pragma once

// A station is a group of photos that one camera took without moving, as from a tripod.

#include <array>
#include <span>
#include <vector>

#include "geometry/background/recurrence.h"
#include "geometry/cameras/view.h"

namespace tiepoint {

// The first keypoint in each cell of a photo, which is its strongest. An empty cell has scale 0.
struct KeypointSample {
  int width = 0;
  int height = 0;
  double pixel_size = 1;
  std::array<Keypoint, kPictureCellCount> by_cell = {};
};

// The view's keypoints must have scales and angles.
KeypointSample SampleKeypoints(const View& view);

// The slight motion of a tripod between a photo and the first of its station. It is the quadratic
// flow with 8 parameters, which is the first-order form of a homography.
struct TripodJitter {
  // Returns the flow's derivative by the parameters at a pixel.
  Eigen::Matrix<float, 2, 8> BasisAt(const Eigen::Vector2f& pixel) const;

  // Returns where the station's first photo shows what this one shows at `point`.
  Eigen::Vector2f ToFirstPhoto(const Keypoint& point) const {
    return PixelOfKeypoint(point) + BasisAt(PixelOfKeypoint(point)) * parameters;
  }

  Eigen::Vector2f image_size = Eigen::Vector2f::Ones();
  Eigen::Matrix<float, 8, 1> parameters = Eigen::Matrix<float, 8, 1>::Zero();
};

struct StationPhoto {
  // This is the photo's index among the samples.
  std::size_t index;
  TripodJitter jitter;
};

using TripodStation = std::vector<StationPhoto>;

// Returns the stations of two or more photos. They and their photos are in the samples' order.
std::vector<TripodStation> FindTripodStations(std::span<const KeypointSample> samples);

}  // namespace tiepoint
