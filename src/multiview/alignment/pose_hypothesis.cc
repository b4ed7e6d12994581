#include "multiview/alignment/pose_hypothesis.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <unordered_set>

#include "base/even_sample.h"
#include "base/median.h"
#include "multiview/adjustment/reprojection.h"

namespace tiepoint {
namespace {

// These are the scales of Cauchy's loss, in pixels of the working image. The first steps of
// refinement take a sample of the matches that nearly fit, and the last ones take all.
constexpr std::array kLossScalesOfFirstSteps{8.0, 8.0, 4.0, 4.0, 2.0, 1.0};
constexpr std::array kLossScalesOfLastSteps{1.0, 1.0};
constexpr std::size_t kMatchesOfFirstSteps = 500;
constexpr double kUsualStepPerSigma = 0.02;
// These bound the pose's standard deviation if the measurements have one of a pixel. The first is 3
// degrees. The second admits a photo of flat ground whose distance rests on EXIF's focal length.
constexpr double kMaxTurnSigmaOfLocalization = 0.052;
constexpr double kMaxShiftSigmaOfLocalizationPerDepth = 0.1;

constexpr int kMaxUnknownsOfImage = 6 + kMaxFreeIntrinsics;
using ImageNormalMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::ColMajor,
                                        kMaxUnknownsOfImage, kMaxUnknownsOfImage>;
using ImageVector =
    Eigen::Matrix<double, Eigen::Dynamic, 1, Eigen::ColMajor, kMaxUnknownsOfImage, 1>;

// The Gauss-Newton system for a pose's shift and turn, and then its camera's free intrinsics.
struct ImageNormalEquations {
  ImageNormalEquations(const PoseHypothesis& hypothesis, std::span<const PointMatch> matches,
                       double loss_scale) {
    const auto& [camera, free] = hypothesis.camera;
    const Eigen::Index size = 6 + std::ssize(free);
    normal.setZero(size, size);
    gradient.setZero(size);
    std::vector<int> indices;
    for (const auto [index, prior, sigma] : free) {
      const Eigen::Index row = 6 + std::ssize(indices);
      normal(row, row) = 1 / (sigma * sigma);
      gradient[row] = (camera.params[index] - prior) / (sigma * sigma);
      indices.push_back(index);
    }
    const Lens lens(camera);
    Eigen::Matrix<double, 2, Eigen::Dynamic, Eigen::RowMajor, 2, kMaxUnknownsOfImage> jacobian(
        2, size);
    for (const PointMatch& match : matches) {
      const Reprojection error =
          Reproject(lens, hypothesis.pose, match.position, match.measurement, indices);
      const double scaled = error.residual.norm() / loss_scale;
      if (!(scaled < kMaxReprojectionError)) continue;
      jacobian.leftCols<6>() = error.ByPose();
      for (Eigen::Index i = 6; i < size; ++i) jacobian.col(i) = error.by_intrinsics[i - 6];
      const double weight = 1 / (1 + scaled * scaled);
      normal += weight * jacobian.transpose().lazyProduct(jacobian);
      gradient += weight * jacobian.transpose().lazyProduct(error.residual);
    }
  }

  ImageNormalMatrix normal;
  ImageVector gradient;
};

void CollectDistinctInliers(PoseHypothesis& hypothesis, std::span<const PointMatch> matches) {
  const Lens lens(hypothesis.camera.camera);
  std::vector<std::pair<double, std::size_t>> fitting;
  for (std::size_t i = 0; i < matches.size(); ++i) {
    const double error =
        WeightedErrorOfMatch(lens, hypothesis.pose, matches[i], kMaxReprojectionError);
    if (std::isfinite(error)) fitting.emplace_back(error, i);
  }
  std::ranges::sort(fitting);
  std::unordered_set<std::uint32_t> features;
  std::unordered_set<std::uint32_t> points;
  features.reserve(fitting.size());
  points.reserve(fitting.size());
  hypothesis.inliers.clear();
  std::vector<double> errors;
  for (const auto& [error, i] : fitting) {
    const PointMatch& match = matches[i];
    if (!features.insert(match.measurement.feature).second || !points.insert(match.point).second)
      continue;
    hypothesis.inliers.push_back(match);
    errors.push_back(error);
  }
  hypothesis.median_error = MedianOrZero(std::move(errors));
}

std::vector<PointMatch> SampleMatchesThatNearlyFit(const PoseHypothesis& hypothesis,
                                                   std::span<const PointMatch> matches) {
  const Lens lens(hypothesis.camera.camera);
  std::vector<const PointMatch*> near;
  for (const PointMatch& match : matches) {
    const double error =
        ResidualInPixels(lens, hypothesis.pose, match.position, match.measurement).norm();
    if (match.measurement.weight * error < kMaxReprojectionError * kLossScalesOfFirstSteps[0])
      near.push_back(&match);
  }
  std::vector<PointMatch> sample;
  for (const PointMatch* match : EvenSample(near, kMatchesOfFirstSteps)) sample.push_back(*match);
  return sample;
}

// Takes a Gauss-Newton step for each scale, and returns false if one of them fails.
bool TakeRefinementSteps(PoseHypothesis& hypothesis, std::span<const PointMatch> matches,
                         std::span<const double> loss_scales) {
  auto& [camera, free] = hypothesis.camera;
  for (const double loss_scale : loss_scales) {
    ImageNormalEquations system(hypothesis, matches, loss_scale);
    // The points of one plane leave some intrinsics open, and an undamped step would run far along
    // those.
    for (Eigen::Index i = 6; i < system.normal.rows(); ++i)
      system.normal(i, i) += std::pow(kUsualStepPerSigma * free[i - 6].sigma, -2);
    const ImageVector change = -system.normal.llt().solve(system.gradient);
    if (!change.allFinite()) return false;
    hypothesis.pose.Move(change.head<3>(), change.segment<3>(3));
    for (Eigen::Index i = 6; i < change.size(); ++i) camera.params[free[i - 6].index] += change[i];
    if (!WhyCameraIsInvalid(camera).empty()) return false;
  }
  return true;
}

}  // namespace

double WeightedErrorOfMatch(const Lens& lens, const CameraPose& pose, const PointMatch& match,
                            double max_error) {
  constexpr double kMinCosineToBearing = 0.99;
  const Measurement& seen = match.measurement;
  const double error = seen.weight * ResidualInPixels(lens, pose, match.position, seen).norm();
  const Eigen::Vector3d direction = pose.InCameraFrame(match.position).normalized();
  const bool fits = error < max_error &&
                    lens.Unproject({seen.x, seen.y}).ray.dot(direction) > kMinCosineToBearing;
  return fits ? error : std::numeric_limits<double>::infinity();
}

PoseHypothesis RefinedOnMatches(PoseHypothesis hypothesis, std::span<const PointMatch> matches) {
  if (!TakeRefinementSteps(hypothesis, SampleMatchesThatNearlyFit(hypothesis, matches),
                           kLossScalesOfFirstSteps) ||
      !TakeRefinementSteps(hypothesis, matches, kLossScalesOfLastSteps)) {
    return {};
  }
  CollectDistinctInliers(hypothesis, matches);
  return hypothesis;
}

void SortByInliers(std::vector<PoseHypothesis>& hypotheses) {
  std::ranges::stable_sort(hypotheses, std::greater(),
                           [](const PoseHypothesis& one) { return one.inliers.size(); });
}

bool IsPoseDetermined(const PoseHypothesis& hypothesis) {
  const ImageNormalMatrix normal =
      ImageNormalEquations(hypothesis, hypothesis.inliers, kMaxReprojectionError).normal;
  const Eigen::LLT<ImageNormalMatrix> factor(normal);
  const ImageVector variances =
      factor.solve(ImageNormalMatrix::Identity(normal.rows(), normal.cols())).diagonal();
  std::vector<double> depths;
  depths.reserve(hypothesis.inliers.size());
  for (const PointMatch& match : hypothesis.inliers)
    depths.push_back((match.position - hypothesis.pose.centre).norm());
  return factor.info() == Eigen::Success &&
         std::sqrt(variances.head<3>().sum()) <
             kMaxShiftSigmaOfLocalizationPerDepth * MedianOrZero(std::move(depths)) &&
         std::sqrt(variances.segment<3>(3).sum()) < kMaxTurnSigmaOfLocalization;
}

}  // namespace tiepoint
