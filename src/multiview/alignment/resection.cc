// MSAC on samples of three points, with Gauss-Newton on the inliers of each new best pose.

#include "multiview/alignment/resection.h"

#include <Eigen/Cholesky>

#include "geometry/calibration/camera_changes.h"
#include "geometry/estimation/ransac.h"
#include "geometry/solvers/angles.h"
#include "geometry/solvers/p3p.h"
#include "multiview/adjustment/reprojection.h"

namespace tiepoint {
namespace {

// The points are rough until this image helps to fix them, so the tolerance is wide.
constexpr double kMaxResectionError = 3 * kMaxReprojectionError;
// The most trials find a pose with the fewest inliers that are accepted 999 times in 1,000.
constexpr int kMinResectionTrials = 20;
constexpr int kMaxResectionTrials = 450;
constexpr double kResectionFailureRate = 1e-3;
constexpr int kResectionRefinementSteps = 4;
constexpr std::size_t kMinInliersOfRoughPose = 4;
// Rough poses differ by at least 5 degrees.
constexpr double kMinTurnBetweenRoughPosesRadians = 0.087;
// The focal lengths that are tried range from a quarter of the guess to eight times it.
constexpr double kFocalScaleStep = 1.1487;
constexpr int kLowestFocalScalePower = -10;
constexpr int kHighestFocalScalePower = 15;

struct ScoredPose {
  CameraPose pose = {};
  double score = 0;
  std::size_t inliers = 0;
};

class ResectionProblem {
 public:
  ResectionProblem(const Camera& camera, std::span<const PointInImage> points)
      : lens_(camera), points_(points) {
    for (const PointInImage& point : points)
      bearings_.push_back(lens_.Unproject({point.measurement.x, point.measurement.y}).ray);
  }

  ScoredPose Solve() const {
    // NOLINTNEXTLINE(bugprone-random-generator-seed): The result must repeat.
    Random random(0);
    ScoredPose best;
    for (int trial = 0; trial < TrialsNeededFor(best); ++trial) {
      for (const CameraPose& pose : PosesOfSample(random)) {
        const ScoredPose scored = Score(pose);
        if (scored.score <= best.score) continue;
        best = std::ranges::max(scored, Score(Refined(pose)), {}, &ScoredPose::score);
      }
    }
    return best;
  }

  // Returns the poses of many samples, which more than their own three points fit, best first.
  std::vector<ScoredPose> SolveSamples() const {
    // NOLINTNEXTLINE(bugprone-random-generator-seed): The result must repeat.
    Random random(0);
    std::vector<ScoredPose> poses;
    for (int trial = 0; trial < kMaxResectionTrials; ++trial) {
      for (const CameraPose& pose : PosesOfSample(random)) {
        const ScoredPose scored = Score(pose);
        if (scored.inliers >= kMinInliersOfRoughPose) poses.push_back(scored);
      }
    }
    std::ranges::stable_sort(poses, std::greater(), &ScoredPose::score);
    return poses;
  }

 private:
  Solutions<CameraPose, 4> PosesOfSample(Random& random) const {
    std::array<Eigen::Vector3d, 3> bearings;
    std::array<Eigen::Vector3d, 3> positions;
    for (std::size_t i = 0; i < bearings.size(); ++i) {
      const int pick = RandomBelow(random, points_.size());
      bearings[i] = bearings_[pick];
      positions[i] = points_[pick].position;
    }
    return SolveP3p(bearings, positions);
  }

  int TrialsNeededFor(const ScoredPose& best) const {
    const double share = std::clamp(static_cast<double>(best.inliers) / points_.size(), 0.01, 0.99);
    const double trials = std::log(kResectionFailureRate) / std::log1p(-std::pow(share, 3));
    return static_cast<int>(std::clamp<double>(trials, kMinResectionTrials, kMaxResectionTrials));
  }

  // Returns 1 for a point that fits exactly, and falls to 0 for an outlier.
  double AgreementOf(std::size_t i, const CameraPose& pose) const {
    const auto& [position, measurement] = points_[i];
    if (!(pose.InCameraFrame(position).dot(bearings_[i]) > 0)) return 0;
    const double error =
        measurement.weight * ResidualInPixels(lens_, pose, position, measurement).norm();
    return error < kMaxResectionError ? 1 - std::pow(error / kMaxResectionError, 2) : 0;
  }

  ScoredPose Score(const CameraPose& pose) const {
    ScoredPose scored{.pose = pose};
    for (std::size_t i = 0; i < points_.size(); ++i) {
      const double agreement = AgreementOf(i, pose);
      scored.score += agreement;
      scored.inliers += agreement > 0 ? 1 : 0;
    }
    return scored;
  }

  // The weights are those of Tukey's loss.
  CameraPose Refined(CameraPose pose) const {
    for (int step = 0; step < kResectionRefinementSteps; ++step) {
      Eigen::Matrix<double, 6, 6> normal = Eigen::Matrix<double, 6, 6>::Zero();
      Eigen::Vector<double, 6> gradient = Eigen::Vector<double, 6>::Zero();
      for (std::size_t i = 0; i < points_.size(); ++i) {
        const double weight = std::pow(AgreementOf(i, pose), 2);
        if (weight == 0) continue;
        const Reprojection error =
            Reproject(lens_, pose, points_[i].position, points_[i].measurement);
        const Eigen::Matrix<double, 2, 6> jacobian = error.ByPose();
        normal += weight * jacobian.transpose() * jacobian;
        gradient += weight * jacobian.transpose() * error.residual;
      }
      const Eigen::Vector<double, 6> change = -normal.llt().solve(gradient);
      pose.Move(change.head<3>(), change.tail<3>());
    }
    return pose;
  }

  Lens lens_;
  std::span<const PointInImage> points_;
  std::vector<Eigen::Vector3d> bearings_;
};

std::optional<Resection> ResectWithBestOf(std::span<const Camera> cameras,
                                          std::span<const PointInImage> points) {
  if (points.size() < kMinPointsPerImage) return std::nullopt;
  ScoredPose best;
  const Camera* best_camera = cameras.data();
  for (const Camera& camera : cameras) {
    const ScoredPose scored = ResectionProblem(camera, points).Solve();
    if (scored.score <= best.score) continue;
    best = scored;
    best_camera = &camera;
  }
  if (best.inliers < kMinPointsPerImage || best.inliers < kMinShareOfAgreeingPoints * points.size())
    return std::nullopt;
  return Resection{best.pose, *best_camera};
}

}  // namespace

std::optional<Resection> Resect(const Camera& camera, std::span<const PointInImage> points) {
  return ResectWithBestOf({&camera, 1}, points);
}

std::optional<Resection> ResectWithUnknownFocalLength(const Camera& camera,
                                                      std::span<const PointInImage> points) {
  std::vector<Camera> cameras;
  for (int power = kLowestFocalScalePower; power <= kHighestFocalScalePower; ++power) {
    Camera scaled = WithScaledFocal(camera, std::pow(kFocalScaleStep, power));
    if (WhyCameraIsInvalid(scaled).empty()) cameras.push_back(std::move(scaled));
  }
  return ResectWithBestOf(cameras, points);
}

std::vector<CameraPose> FindRoughPoses(const Camera& camera, std::span<const PointInImage> points,
                                       std::size_t count) {
  std::vector<CameraPose> poses;
  if (points.size() < kMinInliersOfRoughPose) return poses;
  for (const ScoredPose& next : ResectionProblem(camera, points).SolveSamples()) {
    const auto is_like_next = [&](const CameraPose& pose) {
      return AngleBetweenRotations(pose.rotation, next.pose.rotation) <
             kMinTurnBetweenRoughPosesRadians;
    };
    if (poses.size() < count && std::ranges::none_of(poses, is_like_next))
      poses.push_back(next.pose);
  }
  return poses;
}

}  // namespace tiepoint
