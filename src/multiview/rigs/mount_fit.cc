// Hand-eye calibration with an unknown scale (Andreff, Horaud and Espiau, "Robot hand-eye
// calibration using structure-from-motion", 2001). Between two frames the first camera turns by A
// and moves by a, in its own earlier coordinates, and the second by B and b. With the second's pose
// (R, c) relative to the first, and the scale s of its world,
//
//   log A = R' log B,    a + (A' - I) c = s R' b.
//
// Reweighted Gauss-Newton solves both together. Only turns show c, and a turn shows nothing of c
// along its own axis. So a rig that never turns, or only about one axis, leaves c open.

#include "multiview/rigs/mount_fit.h"

#include <Eigen/Cholesky>
#include <algorithm>

#include "base/median.h"
#include "geometry/solvers/angles.h"
#include "geometry/solvers/decompose.h"

namespace tiepoint {
namespace {

using Eigen::Matrix3d;
using Eigen::Vector3d;

constexpr std::size_t kMaxFramesTriedAsMount = 16;
constexpr double kInlierDeviationPerMedian = 3;
// Motions span up to this many frames. Longer ones turn more, but each world drifts by itself.
constexpr std::size_t kMaxFramesOfMotion = 8;
// Motions that overlap share their errors, so this many frames are worth one independent motion.
constexpr double kFramesPerIndependentMotion = kMaxFramesOfMotion / 2.0;
// Noise looks like a turn too, and any number of motions would in the end take it for evidence.
// With this bound, the turns must be several times the noise.
constexpr double kMaxIndependentMotions = 16;
constexpr int kHandEyeSteps = 30;
// No pose is better than this, in radians and depths, however well a few motions agree.
constexpr double kMinSigmaOfMotion = 1e-4;

// The unknowns are the turn of R, the shift of c in depths, and the relative change of s.
using HandEyeMatrix = Eigen::Matrix<double, 7, 7>;
using HandEyeVector = Eigen::Vector<double, 7>;

Vector3d RotationVectorOf(const Matrix3d& rotation) {
  const Eigen::AngleAxisd turn(rotation);
  return turn.angle() * turn.axis();
}

// The motions of the two cameras between two frames.
struct SharedMotion {
  // Returns the residuals of the two equations, in radians and in depths.
  Eigen::Vector<double, 6> ResidualUnder(const MountFit& fit, double depth) const {
    const Matrix3d back = fit.relative.rotation.transpose();
    Eigen::Vector<double, 6> residual;
    // Unlike the difference of the logarithms, this has no jump at half a turn.
    residual << RotationVectorOf(first.rotation.transpose() * back * second.rotation *
                                 fit.relative.rotation),
        (fit.scale * (back * second.centre) - ComposedPose(first, fit.relative).centre +
         fit.relative.centre) /
            depth;
    return residual;
  }

  Eigen::Matrix<double, 6, 7> JacobianAt(const MountFit& fit, double depth) const {
    const Matrix3d back = fit.relative.rotation.transpose();
    const Matrix3d lever = Matrix3d::Identity() - first.rotation.transpose();
    const Vector3d shift = fit.scale / depth * second.centre;
    Eigen::Matrix<double, 6, 7> jacobian = Eigen::Matrix<double, 6, 7>::Zero();
    jacobian.block<3, 3>(0, 0) = lever * back;
    jacobian.block<3, 3>(3, 0) = back * CrossMatrix(shift);
    jacobian.block<3, 3>(3, 3) = lever;
    jacobian.block<3, 1>(3, 6) = back * shift;
    return jacobian;
  }

  CameraPose first;
  CameraPose second;
};

std::vector<SharedMotion> MotionsBetween(std::span<const PosesInFrame> frames) {
  std::vector<SharedMotion> motions;
  for (std::size_t span = 1; span <= kMaxFramesOfMotion; span *= 2) {
    for (std::size_t i = span; i < frames.size(); ++i) {
      motions.push_back({PoseRelativeTo(frames[i - span].first, frames[i].first),
                         PoseRelativeTo(frames[i - span].second, frames[i].second)});
    }
  }
  return motions;
}

// The start takes the two cameras to be at one spot, where their shifts are alike too.
MountFit StartOfHandEye(std::span<const SharedMotion> motions, double depth,
                        const std::optional<MountPrior>& prior) {
  std::vector<double> first_lengths;
  std::vector<double> second_lengths;
  for (const auto& [first, second] : motions) {
    first_lengths.push_back(first.centre.norm());
    second_lengths.push_back(second.centre.norm());
  }
  // The rig may stand still for most of the time.
  constexpr double kShareOfShorterMotions = 0.9;
  MountFit fit{.scale = QuantileOrZero(first_lengths, kShareOfShorterMotions) /
                        QuantileOrZero(second_lengths, kShareOfShorterMotions)};
  Matrix3d correlation = Matrix3d::Zero();
  for (const auto& [first, second] : motions) {
    correlation +=
        RotationVectorOf(second.rotation) * RotationVectorOf(first.rotation).transpose() +
        fit.scale / (depth * depth) * second.centre * first.centre.transpose();
  }
  fit.relative.rotation = prior ? prior->relative.rotation : NearestRotation(correlation);
  if (prior && prior->has_length) fit.relative.centre = prior->relative.centre;
  return fit;
}

// Returns the projector on the changes of the unknowns that the prior allows.
HandEyeMatrix FreedomLeftBy(const std::optional<MountPrior>& prior) {
  if (!prior) return HandEyeMatrix::Identity();
  HandEyeMatrix freedom = HandEyeMatrix::Zero();
  const Vector3d direction = prior->relative.centre.normalized();
  if (!prior->has_length) freedom.block<3, 3>(3, 3) = direction * direction.transpose();
  freedom(6, 6) = 1;
  return freedom;
}

}  // namespace

double DeviationOfPoses(const CameraPose& a, const CameraPose& b, double depth) {
  return std::max(AngleBetweenRotations(a.rotation, b.rotation),
                  (a.centre - b.centre).norm() / depth);
}

std::optional<MountFit> FitMountInOneWorld(std::span<const PosesInFrame> frames, double depth,
                                           double tolerance) {
  std::vector<CameraPose> relatives;
  relatives.reserve(frames.size());
  for (const auto& [first, second] : frames) relatives.push_back(PoseRelativeTo(first, second));
  std::vector<double> deviations(relatives.size());
  CameraPose medoid;
  double typical = std::numeric_limits<double>::infinity();
  for (std::size_t i = 0; i < relatives.size(); i += 1 + frames.size() / kMaxFramesTriedAsMount) {
    for (std::size_t j = 0; j < relatives.size(); ++j)
      deviations[j] = DeviationOfPoses(relatives[i], relatives[j], depth);
    const double median = MedianOrZero(deviations);
    if (median >= typical) continue;
    typical = median;
    medoid = relatives[i];
  }
  if (!(typical <= tolerance)) return std::nullopt;
  std::erase_if(relatives, [&](const CameraPose& relative) {
    return DeviationOfPoses(medoid, relative, depth) > kInlierDeviationPerMedian * typical;
  });
  const auto count = static_cast<double>(relatives.size());
  CameraPose mean{.rotation = Matrix3d::Zero()};
  for (const CameraPose& relative : relatives) {
    mean.rotation += relative.rotation;
    mean.centre += relative.centre / count;
  }
  mean.rotation = NearestRotation(mean.rotation);
  return MountFit{mean, std::max(typical, kMinSigmaOfMotion) * depth / std::sqrt(count)};
}

std::optional<MountFit> CalibrateHandEye(std::span<const PosesInFrame> frames, double depth,
                                         const std::optional<MountPrior>& prior) {
  const std::vector<SharedMotion> motions = MotionsBetween(frames);
  MountFit fit = StartOfHandEye(motions, depth, prior);
  const HandEyeMatrix freedom = FreedomLeftBy(prior);
  HandEyeMatrix covariance;
  for (int step = 0; step < kHandEyeSteps; ++step) {
    if (!(fit.scale > 0) || !std::isfinite(fit.scale)) return std::nullopt;
    std::vector<double> errors;
    errors.reserve(motions.size());
    for (const SharedMotion& one : motions) errors.push_back(one.ResidualUnder(fit, depth).norm());
    const double sigma = std::max(kMinSigmaOfMotion, MedianOrZero(errors));
    // These are the normal equations of an average motion, with a prior of a radian and a depth.
    HandEyeMatrix normal = sigma * sigma * HandEyeMatrix::Identity();
    HandEyeVector gradient = HandEyeVector::Zero();
    for (std::size_t i = 0; i < motions.size(); ++i) {
      const double weight = 1 / (1 + std::pow(errors[i] / (kInlierDeviationPerMedian * sigma), 2)) /
                            static_cast<double>(motions.size());
      const Eigen::Matrix<double, 6, 7> jacobian = motions[i].JacobianAt(fit, depth) * freedom;
      normal += weight * jacobian.transpose().lazyProduct(jacobian);
      gradient += weight * jacobian.transpose() * motions[i].ResidualUnder(fit, depth);
    }
    const HandEyeMatrix inverse = freedom.lazyProduct(normal.inverse());
    const HandEyeVector change = -inverse * gradient;
    fit.relative.Move(depth * change.segment<3>(3), change.head<3>());
    fit.scale *= 1 + change[6];
    covariance = sigma * sigma * inverse;
  }
  const double centre_variance = covariance.diagonal().segment<3>(3).sum();
  const auto count = static_cast<double>(frames.size());
  const double limit = kMaxMountSigma * kMaxMountSigma *
                       std::clamp(count / kFramesPerIndependentMotion, 1.0, kMaxIndependentMotions);
  if (!(covariance.diagonal().head<3>().sum() < limit && centre_variance < limit &&
        covariance(6, 6) < limit))
    return std::nullopt;
  fit.centre_sigma = depth * std::sqrt(centre_variance / count);
  return fit;
}

}  // namespace tiepoint
