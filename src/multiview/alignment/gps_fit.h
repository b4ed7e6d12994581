#pragma once

#include <Eigen/Core>

#include "base/sparse_model.h"

namespace tiepoint {

struct Similarity {
  Eigen::Vector3d operator()(const Eigen::Vector3d& point) const {
    return scale * (rotation * point) + translation;
  }

  double scale = 1;
  Eigen::Matrix3d rotation = Eigen::Matrix3d::Identity();
  Eigen::Vector3d translation = Eigen::Vector3d::Zero();
};

// A placed image that has a GPS position.
struct LocatedImage {
  std::uint32_t image;
  // This is in a frame whose z points roughly up.
  Eigen::Vector3d centre;
  GpsFix gps;
};

struct GpsFit {
  // This takes the centres to metres east, north and up from the origin.
  Similarity similarity;
  Georeference georeference;
};

// Fits the centres to their positions, of which a minority may be wrong. Returns nothing if the
// positions are fewer than three, or lie too close together for their errors to give a scale.
std::optional<GpsFit> FitToGps(std::span<const LocatedImage> images);

}  // namespace tiepoint
