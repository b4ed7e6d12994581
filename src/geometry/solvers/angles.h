#pragma once

#include <Eigen/Geometry>
#include <cmath>

namespace tiepoint {

// Returns the angle, in radians, of the rotation that takes one rotation to the other.
inline double AngleBetweenRotations(const Eigen::Matrix3d& a, const Eigen::Matrix3d& b) {
  return Eigen::AngleAxisd(a * b.transpose()).angle();
}

// Returns the angle, in radians, between two vectors of any length. Unlike the arc cosine of their
// dot product, it is accurate for small angles.
inline double AngleBetweenDirections(const Eigen::Vector3d& a, const Eigen::Vector3d& b) {
  return std::atan2(a.cross(b).norm(), a.dot(b));
}

}  // namespace tiepoint
