// The covariance of the poses is the inverse of bundle adjustment's reduced camera system, from
// which Schur's complement has eliminated the points (Triggs et al., 2000). The intrinsics that
// alignment refines are unknowns too, because a focal length trades against the distance to the
// scene. The seven freedoms of a similarity are held by asking that the mean shift, the mean turn
// and the mean expansion of the poses be zero. The images of a rig's frame share the unknowns of
// the first.

#include "report/centre_uncertainty.h"

#include <Eigen/Cholesky>
#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <ranges>

#include "multiview/adjustment/reprojection.h"
#include "multiview/alignment/reconstruction.h"

namespace tiepoint::report {
namespace {

using Eigen::MatrixXd;
using Eigen::Vector3d;

// The system is dense, and so its cost grows with the cube of this.
constexpr std::size_t kMaxImagesOfDenseSystem = 100;
constexpr double kSigmaOfGauge = 1e-5;

// An image's unknowns are its shift, its turn, and then its camera's free intrinsics.
constexpr int kMaxUnknownsOfImage = 6 + kMaxFreeIntrinsics;
template <int kColumns>
using RowPerUnknownOfImage =
    Eigen::Matrix<double, Eigen::Dynamic, kColumns, Eigen::ColMajor, kMaxUnknownsOfImage>;

// What the system needs of one camera.
struct CameraUnknowns {
  Lens lens;
  // These are the free intrinsics, as indices into the camera's parameters and into the system.
  std::vector<int> parameters = {};
  std::vector<int> indices = {};
};

// What the system needs of one image.
struct ImageUnknowns {
  CameraPose pose;
  const CameraUnknowns* camera;
  double pixel_size;
  std::vector<int> indices;
  // This leads to its centre from that of the image whose shift and turn it shares.
  Vector3d lever;
};

// The derivatives of one observation, in pixels of the working image.
struct ObservationJacobian {
  std::span<const int> indices;
  RowPerUnknownOfImage<2> by_image_transposed;
  Eigen::Matrix<double, 2, 3> by_point;
};

// Makes unknowns of a camera's free intrinsics, and appends the information of their priors, which
// has an element for each unknown of the system.
CameraUnknowns AddCameraUnknowns(Camera camera, FocalSource source,
                                 std::vector<double>& prior_information) {
  CameraUnknowns unknowns{Lens(camera)};
  if (source == FocalSource::kUser) return unknowns;
  // A focal length that was found from the matches is no evidence beyond the points themselves.
  camera.focal_known = source == FocalSource::kExif;
  for (const FreeIntrinsic& intrinsic : FreeIntrinsicsOf(camera)) {
    unknowns.parameters.push_back(intrinsic.index);
    unknowns.indices.push_back(static_cast<int>(prior_information.size()));
    prior_information.push_back(1 / (intrinsic.sigma * intrinsic.sigma));
  }
  return unknowns;
}

// Shifts are counted in multiples of `unit`, so that the system does not depend on the scale. Turns
// are about the world's axes, so that their mean is a turn of the whole model.
ObservationJacobian JacobianOf(const ImageUnknowns& image, const Vector3d& point, double unit) {
  const CameraUnknowns& camera = *image.camera;
  // The derivatives do not depend on where the point was measured.
  Measurement measurement{};
  measurement.weight = static_cast<float>(1 / image.pixel_size);
  const Reprojection error =
      Reproject(camera.lens, image.pose, point, measurement, camera.parameters);
  RowPerUnknownOfImage<2> by_image(std::ssize(image.indices), 2);
  by_image.topRows<3>() = -unit * error.by_point.transpose();
  by_image.middleRows<3>(3) =
      (error.by_turn * image.pose.rotation - error.by_point * CrossMatrix(image.lever)).transpose();
  for (int i = 0; i < std::ssize(camera.parameters); ++i)
    by_image.row(6 + i) = error.by_intrinsics[i];
  return {image.indices, by_image, unit * error.by_point};
}

// Adds what one point tells of the images' unknowns, once its own position is eliminated.
void AddPointToSystem(std::span<const ObservationJacobian> jacobians, MatrixXd& system) {
  Eigen::Matrix3d normal = Eigen::Matrix3d::Zero();
  for (const ObservationJacobian& one : jacobians)
    normal += one.by_point.transpose() * one.by_point;
  const Eigen::Matrix3d covariance = normal.inverse();
  if (!covariance.allFinite()) return;
  for (const ObservationJacobian& a : jacobians) {
    const Eigen::Matrix<double, 2, 3> gain = a.by_point * covariance;
    for (const ObservationJacobian& b : jacobians) {
      Eigen::Matrix2d information = -gain * b.by_point.transpose();
      if (&a == &b) information += Eigen::Matrix2d::Identity();
      const RowPerUnknownOfImage<2> left = a.by_image_transposed.lazyProduct(information);
      system(a.indices, b.indices) += left.lazyProduct(b.by_image_transposed.transpose());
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
  system += gauge.transpose() * gauge / (kSigmaOfGauge * kSigmaOfGauge);
}

// Returns a number for each image's pose, in the order of the piece's images.
std::map<std::size_t, std::size_t> NumberFramesOf(const ReportPiece& piece) {
  std::map<std::size_t, std::size_t> first_of_frame;
  for (const std::vector<std::size_t>& frame : piece.rigid_frames) {
    for (const std::size_t image : frame) first_of_frame[image] = frame[0];
  }
  std::map<std::size_t, std::size_t> by_first;
  std::map<std::size_t, std::size_t> by_image;
  for (const std::size_t image : piece.images) {
    const std::size_t first = first_of_frame.emplace(image, image).first->second;
    by_image[image] = by_first.emplace(first, by_first.size()).first->second;
  }
  return by_image;
}

}  // namespace

std::optional<double> LargestCentreUncertainty(const ReportPiece& piece,
                                               const ReportContents& contents) {
  const std::map<std::size_t, std::size_t> frame_of_image = NumberFramesOf(piece);
  const std::size_t frames = 1 + std::ranges::max(frame_of_image | std::views::values);
  if (frames < 2 || frames > kMaxImagesOfDenseSystem ||
      piece.frame_source == FrameSource::kKnownPoses) {
    return std::nullopt;
  }
  const int pose_unknowns = 6 * static_cast<int>(frames);
  std::vector<double> prior_information(pose_unknowns);
  std::map<CameraId, CameraUnknowns> cameras;
  std::map<std::size_t, ImageUnknowns> images;
  std::vector<Vector3d> centres;
  Eigen::AlignedBox3d box;
  for (const std::size_t i : piece.images) {
    const ReportImage& image = contents.images[i];
    if (!image.placement) return std::nullopt;
    const CameraId id = image.record.camera;
    if (!cameras.contains(id)) {
      cameras.emplace(
          id, AddCameraUnknowns(image.placement->camera, contents.cameras.at(id).focal_source,
                                prior_information));
    }
    const CameraUnknowns& camera = cameras.at(id);
    const CameraPose& pose = image.placement->pose;
    const std::size_t frame = frame_of_image.at(i);
    if (frame == centres.size()) centres.push_back(pose.centre);
    const int own = 6 * static_cast<int>(frame);
    std::vector<int> indices{own, own + 1, own + 2, own + 3, own + 4, own + 5};
    std::ranges::copy(camera.indices, std::back_inserter(indices));
    images.emplace(i, ImageUnknowns{pose, &camera, image.pixel_size(), std::move(indices),
                                    pose.centre - centres[frame]});
    box.extend(pose.centre);
  }
  const Eigen::Index size = std::ssize(prior_information);
  MatrixXd system = Eigen::VectorXd::Map(prior_information.data(), size).asDiagonal();
  AddGaugeToSystem(centres, system);
  std::vector<ObservationJacobian> jacobians;
  for (std::size_t point = 0; point < piece.points.size(); ++point) {
    jacobians.clear();
    for (const PointObservation observation : piece.points.ObservationsOf(point)) {
      jacobians.push_back(JacobianOf(images.at(observation.image),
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
