#pragma once

// The models of one and two views. All act on bearings, so they hold for any lens and are well
// conditioned.

#include <Eigen/Core>
#include <Eigen/Geometry>
#include <array>

namespace tiepoint {

// Returns the matrix [v]x, for which [v]x w is the cross product of v and w.
inline Eigen::Matrix3d CrossMatrix(const Eigen::Vector3d& v) {
  Eigen::Matrix3d m;
  m << 0, -v.z(), v.y(), v.z(), 0, -v.x(), -v.y(), v.x(), 0;
  return m;
}

// A fundamental matrix on bearings: every true match has second' * matrix * first = 0.
struct Fundamental {
  Eigen::Matrix3d matrix;
};

// The essential matrix of a pose, scaled to a Frobenius norm of 1.
struct Essential {
  Eigen::Matrix3d matrix;
};

// A homography on bearings: every true match has second = s * matrix * first, for some s > 0.
struct Homography {
  Eigen::Matrix3d matrix;
};

// A relative pose: a point X in the first camera's frame is rotation * X + translation in the
// second's. The translation has unit length.
struct Pose {
  Eigen::Matrix3d rotation;
  Eigen::Vector3d translation;

  Eigen::Matrix3d Essential() const { return CrossMatrix(translation) * rotation; }
};

// The motion between two views from one spot.
struct PureRotation {
  Eigen::Matrix3d rotation;
  // This is the true focal length divided by the one with which the bearings were computed.
  double focal_scale = 1;

  Homography AsHomography() const {
    const Eigen::Vector3d stretch(1, 1, focal_scale);
    return {stretch.cwiseInverse().asDiagonal() * rotation * stretch.asDiagonal()};
  }
};

// An absolute pose: the point X of the world is rotation * (X - centre) in the camera's frame.
struct CameraPose {
  Eigen::Vector3d InCameraFrame(const Eigen::Vector3d& point) const {
    return rotation * (point - centre);
  }

  // Shifts the centre, and turns the camera by a rotation vector in its own frame.
  void Move(const Eigen::Vector3d& shift, const Eigen::Vector3d& turn) {
    centre += shift;
    rotation = Eigen::AngleAxisd(turn.norm(), turn.normalized()) * rotation;
  }

  Eigen::Matrix3d rotation = Eigen::Matrix3d::Identity();
  Eigen::Vector3d centre = Eigen::Vector3d::Zero();
};

// The two bearings of one match, each in its own camera's frame.
struct BearingPair {
  Eigen::Vector3d first;
  Eigen::Vector3d second;
};

// A list of at most `kCapacity` models, which a minimal solver can return without allocating.
template <class Model, int kCapacity>
class Solutions {
 public:
  void push_back(const Model& model) { models_.at(size_++) = model; }
  const Model* begin() const { return models_.data(); }
  const Model* end() const { return models_.data() + size_; }
  bool empty() const { return size_ == 0; }

 private:
  std::array<Model, kCapacity> models_;
  int size_ = 0;
};

}  // namespace tiepoint
