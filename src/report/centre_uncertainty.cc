// The covariance of the poses is the inverse of bundle adjustment's reduced camera system, from
// which Schur's complement has eliminated the points (Triggs et al., 2000). Each camera's focal
// length and first radial coefficient are unknowns too, unless the user gave them, because a focal
// length trades against the distance to the scene. The seven freedoms of a similarity are held by
// asking that the mean shift, the mean turn and the mean expansion of the poses be zero.

#include "report/centre_uncertainty.h"

#include <Eigen/Cholesky>
#include <Eigen/Geometry>
#include <cmath>
#include <limits>
#include <map>

#include "geometry/cameras/lens.h"

namespace tiepoint::report {
namespace {

using Eigen::MatrixXd;
using Eigen::Vector3d;

// The system is dense, and so its cost grows with the cube of this.
constexpr std::size_t kMaxImagesOfDenseSystem = 100;
// These are the priors' standard deviations. Those of the focal length are relative.
constexpr double kSigmaOfExifFocal = 0.05;
constexpr double kSigmaOfFreeIntrinsic = 0.5;
constexpr double kSigmaOfHeldUnknown = 1e-5;

// An image's unknowns are its shift, its turn, and its camera's relative focal length and k1.
using UnknownIndices = std::array<int, 8>;

// What the system needs of one image.
struct ImageUnknowns {
  const Placement* placement;
  Lens lens;
  double pixel_size;
  UnknownIndices indices;
};

// The derivatives of one observation, in pixels of the working image.
struct ObservationJacobian {
  UnknownIndices indices;
  Eigen::Matrix<double, 2, 8> by_image;
  Eigen::Matrix<double, 2, 3> by_point;
};

// Shifts are counted in multiples of `unit`, so that the system does not depend on the scale.
ObservationJacobian Differentiate(const ImageUnknowns& image, const Vector3d& point, double unit) {
  const auto& [piece, pose, camera] = *image.placement;
  const CameraModelInfo& info = InfoOf(camera.model);
  const int k1 = info.IndexOf("k1");
  const std::array parameters{0, info.FocalCount() - 1, std::max(k1, 0)};
  std::array<Eigen::Vector2d, 3> by_parameter;
  const Eigen::Matrix<double, 2, 3> by_point =
      image.lens.ProjectWithDerivatives(pose.InCameraFrame(point), parameters, by_parameter)
          .derivative_by_ray *
      pose.rotation;
  ObservationJacobian jacobian{image.indices, Eigen::Matrix<double, 2, 8>::Zero(), unit * by_point};
  jacobian.by_image.leftCols<3>() = -jacobian.by_point;
  for (int axis = 0; axis < 3; ++axis)
    jacobian.by_image.col(3 + axis) = by_point * Vector3d::Unit(axis).cross(pose.centre - point);
  for (int i = 0; i < info.FocalCount(); ++i)
    jacobian.by_image.col(6) += camera.params[i] * by_parameter[i];
  if (k1 >= 0) jacobian.by_image.col(7) = by_parameter[2];
  jacobian.by_image /= image.pixel_size;
  jacobian.by_point /= image.pixel_size;
  return jacobian;
}

// Adds what one point tells of the images' unknowns, once its own position is eliminated.
void AddPointToSystem(std::span<const ObservationJacobian> jacobians, MatrixXd& system) {
  Eigen::Matrix3d normal = Eigen::Matrix3d::Zero();
  for (const ObservationJacobian& one : jacobians)
    normal += one.by_point.transpose() * one.by_point;
  const Eigen::Matrix3d covariance = normal.inverse();
  if (!covariance.allFinite()) return;
  for (const ObservationJacobian& a : jacobians) {
    const Eigen::Matrix<double, 8, 3> gain = a.by_image.transpose() * a.by_point * covariance;
    for (const ObservationJacobian& b : jacobians) {
      Eigen::Matrix<double, 8, 2> left = -gain * b.by_point.transpose();
      if (&a == &b) left += a.by_image.transpose();
      system(a.indices, b.indices) += left.lazyProduct(b.by_image);
    }
  }
}

void AddGaugeToSystem(std::span<const Vector3d> centres, MatrixXd& system) {
  Vector3d mean = Vector3d::Zero();
  for (const Vector3d& centre : centres) mean += centre / static_cast<double>(centres.size());
  MatrixXd gauge = MatrixXd::Zero(7, system.cols());
  for (Eigen::Index i = 0; i < std::ssize(centres); ++i) {
    gauge.block<6, 6>(0, 6 * i).setIdentity();
    gauge.block<1, 3>(6, 6 * i) = (centres[i] - mean).transpose();
  }
  gauge.rowwise().normalize();
  system += gauge.transpose() * gauge / (kSigmaOfHeldUnknown * kSigmaOfHeldUnknown);
}

// Returns the information that the priors have of a camera's two unknowns.
Eigen::Vector2d PriorInformationOf(FocalSource source) {
  Eigen::Vector2d sigmas = Eigen::Vector2d::Constant(kSigmaOfFreeIntrinsic);
  if (source == FocalSource::kExif) sigmas[0] = kSigmaOfExifFocal;
  if (source == FocalSource::kUser) sigmas.setConstant(kSigmaOfHeldUnknown);
  return sigmas.array().square().inverse();
}

}  // namespace

std::optional<double> LargestCentreUncertainty(const ReportPiece& piece,
                                               const ReportContents& contents) {
  if (piece.images.size() > kMaxImagesOfDenseSystem ||
      piece.frame_source == FrameSource::kKnownPoses) {
    return std::nullopt;
  }
  const int pose_unknowns = 6 * static_cast<int>(piece.images.size());
  std::map<CameraId, int> first_unknown_by_camera;
  std::map<std::size_t, ImageUnknowns> images;
  std::vector<Vector3d> centres;
  Eigen::AlignedBox3d box;
  for (const std::size_t i : piece.images) {
    const ReportImage& image = contents.images[i];
    if (!image.placement) return std::nullopt;
    const int own = 6 * static_cast<int>(images.size());
    const int next = pose_unknowns + 2 * static_cast<int>(first_unknown_by_camera.size());
    const int shared = first_unknown_by_camera.emplace(image.record.camera, next).first->second;
    images.emplace(
        i, ImageUnknowns{&*image.placement,
                         Lens(image.placement->camera),
                         image.pixel_size(),
                         {own, own + 1, own + 2, own + 3, own + 4, own + 5, shared, shared + 1}});
    box.extend(centres.emplace_back(image.placement->pose.centre));
  }
  const Eigen::Index size = pose_unknowns + 2 * std::ssize(first_unknown_by_camera);
  MatrixXd system = MatrixXd::Zero(size, size);
  for (const auto& [id, first] : first_unknown_by_camera)
    system.diagonal().segment<2>(first) = PriorInformationOf(contents.cameras.at(id).focal_source);
  AddGaugeToSystem(centres, system);
  std::vector<ObservationJacobian> jacobians;
  for (std::size_t point = 0; point < piece.points.size(); ++point) {
    jacobians.clear();
    for (const PointObservation observation : piece.points.ObservationsOf(point)) {
      jacobians.push_back(Differentiate(images.at(observation.image),
                                        Vector3d(piece.points.positions[point].data()),
                                        box.diagonal().norm()));
    }
    AddPointToSystem(jacobians, system);
  }
  const Eigen::LLT<MatrixXd> factor(system);
  if (factor.info() != Eigen::Success || !system.allFinite())
    return std::numeric_limits<double>::infinity();
  const Eigen::VectorXd variances = factor.solve(MatrixXd::Identity(size, size)).diagonal();
  double largest = 0;
  for (int first = 0; first < pose_unknowns; first += 6)
    largest = std::max(largest, variances.segment<3>(first).sum());
  return std::sqrt(largest);
}

}  // namespace tiepoint::report
