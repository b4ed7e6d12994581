#pragma once

// Converts between a pose as it is stored and as it is computed with.

#include "geometry/solvers/models.h"
#include "tiepoint/model.h"

namespace tiepoint {

inline CameraPose ToCameraPose(const AbsolutePose& pose) {
  const auto [w, x, y, z] = pose.rotation;
  const Eigen::Matrix3d rotation = Eigen::Quaterniond(w, x, y, z).normalized().matrix();
  return {rotation, -rotation.transpose() * Eigen::Vector3d(pose.translation.data())};
}

inline AbsolutePose ToAbsolutePose(const CameraPose& pose) {
  const Eigen::Quaterniond rotation = Eigen::Quaterniond(pose.rotation).normalized();
  const Eigen::Vector3d translation = -(rotation * pose.centre);
  return {{rotation.w(), rotation.x(), rotation.y(), rotation.z()},
          {translation.x(), translation.y(), translation.z()}};
}

}  // namespace tiepoint
