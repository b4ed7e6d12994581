#include "export/undistortion/cube_faces.h"

#include <Eigen/Geometry>
#include <algorithm>
#include <array>

#include "base/inline.h"
#include "geometry/cameras/camera_model.h"

namespace tiepoint {
namespace {

CubeFace CubeFaceTowards(std::string_view name, const Eigen::Vector3d& ahead,
                         const Eigen::Vector3d& down) {
  CubeFace face{name, {}};
  face.rotation << down.cross(ahead).transpose(), down.transpose(), ahead.transpose();
  return face;
}

}  // namespace

std::span<const CubeFace> CubeFaces() {
  static const std::array kFaces{CubeFaceTowards("front", {0, 0, 1}, {0, 1, 0}),
                                 CubeFaceTowards("right", {1, 0, 0}, {0, 1, 0}),
                                 CubeFaceTowards("back", {0, 0, -1}, {0, 1, 0}),
                                 CubeFaceTowards("left", {-1, 0, 0}, {0, 1, 0}),
                                 CubeFaceTowards("up", {0, -1, 0}, {0, 0, 1}),
                                 CubeFaceTowards("down", {0, 1, 0}, {0, 0, -1})};
  return kFaces;
}

Camera CameraOfCubeFaces(const Camera& spherical, int max_side_px) {
  int side = DivideRoundingUp(spherical.width, 4);
  if (max_side_px > 0) side = std::min(side, max_side_px);
  return IdealCamera(CameraModel::kPinhole, side, side, side / 2.0);
}

}  // namespace tiepoint
