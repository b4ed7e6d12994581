// With the true focal lengths, a fundamental matrix becomes an essential matrix, whose two singular
// values are equal (Mendonca and Cipolla, 1999). Multiplying a focal length by s multiplies the
// first two rows or columns of the matrix on bearings by s. Each camera in turn takes the s that
// makes the singular values of its pairs most nearly equal.

#include "multiview/alignment/focal_lengths.h"

#include <numeric>

#include "base/openmp_for.h"
#include "geometry/calibration/camera_changes.h"
#include "multiview/alignment/relative_poses.h"

namespace tiepoint {
namespace {

constexpr std::size_t kPairsPerGuessedCamera = 30;
constexpr int kFocalLengthSweeps = 12;
// The logarithms of the scales that are tried are multiples of this step, from a quarter of the
// guess to twelve times it.
constexpr double kLogScaleStep = 0.02;
constexpr int kLowestScaleStep = -70;
constexpr int kHighestScaleStep = 125;
// This is the scale of the robust loss on the singular values' difference, divided by their sum.
constexpr double kSingularValueLossScale = 0.01;
// A scale of e costs as much as one pair that misses by that much.
constexpr double kCostPerSquaredLogScale = 0.7;

struct CameraPairMatrix {
  std::uint32_t first_camera;
  std::uint32_t second_camera;
  Eigen::Matrix3d fundamental;
};

bool IsGuessed(const SceneCamera& one) {
  return !one.camera.focal_known && !one.is_fixed &&
         InfoOf(one.camera.model).projection == Projection::kPerspective;
}

std::vector<CameraPairMatrix> FitStrongestPairs(const Scene& scene,
                                                std::span<const ScenePair> pairs, int threads) {
  std::vector<const MatchedPair*> strongest;
  for (const ScenePair& pair : pairs) strongest.push_back(&pair.matches);
  std::ranges::stable_sort(strongest, std::greater(), &MatchedPair::unguided_count);
  std::vector<std::size_t> taken(scene.cameras.size());
  const auto takes = [&](std::uint32_t image) {
    const std::uint32_t camera = scene.images[image].camera;
    return IsGuessed(scene.cameras[camera]) && taken[camera]++ < kPairsPerGuessedCamera;
  };
  std::vector<const MatchedPair*> chosen;
  for (const MatchedPair* pair : strongest) {
    const bool first_takes = takes(pair->first);
    if (takes(pair->second) || first_takes) chosen.push_back(pair);
  }
  std::vector<TwoViewModels> models(chosen.size());
  OpenMpParallelFor(chosen.size(), threads,
                    [&](std::size_t i) { models[i] = FitTwoViewModels(scene, *chosen[i]).models; });
  std::vector<CameraPairMatrix> matrices;
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    const std::optional<Fundamental>& fundamental = models[i].fundamental;
    if (!fundamental || models[i].homography) continue;
    matrices.push_back({scene.images[chosen[i]->first].camera,
                        scene.images[chosen[i]->second].camera, fundamental->matrix});
  }
  return matrices;
}

double CostOfScales(const CameraPairMatrix& pair, double first_scale, double second_scale) {
  const Eigen::Matrix3d essential = Eigen::Vector3d(second_scale, second_scale, 1).asDiagonal() *
                                    pair.fundamental *
                                    Eigen::Vector3d(first_scale, first_scale, 1).asDiagonal();
  // With the singular values a and b, this is ((a^2 - b^2) / (a^2 + b^2))^2, and so needs no SVD.
  const double imbalance =
      2 * (essential * essential.transpose()).squaredNorm() / std::pow(essential.squaredNorm(), 2) -
      1;
  return std::log1p(imbalance / std::pow(2 * kSingularValueLossScale, 2));
}

double BestScaleOf(std::uint32_t camera, std::span<const CameraPairMatrix* const> its_pairs,
                   std::span<const double> scales) {
  std::pair best(std::numeric_limits<double>::infinity(), 1.0);
  for (int step = kLowestScaleStep; step <= kHighestScaleStep; ++step) {
    const double scale = std::exp(step * kLogScaleStep);
    const auto scale_of = [&](std::uint32_t one) { return one == camera ? scale : scales[one]; };
    double cost = kCostPerSquaredLogScale * std::pow(step * kLogScaleStep, 2);
    for (const CameraPairMatrix* pair : its_pairs)
      cost += CostOfScales(*pair, scale_of(pair->first_camera), scale_of(pair->second_camera));
    best = std::min(best, {cost, scale});
  }
  return best.second;
}

}  // namespace

void EstimateGuessedFocalLengths(Scene& scene, std::span<const ScenePair> pairs, int threads) {
  if (std::ranges::none_of(scene.cameras, IsGuessed)) return;
  const std::vector<CameraPairMatrix> matrices = FitStrongestPairs(scene, pairs, threads);
  std::vector<std::vector<const CameraPairMatrix*>> by_camera(scene.cameras.size());
  for (const CameraPairMatrix& pair : matrices) {
    by_camera[pair.first_camera].push_back(&pair);
    if (pair.second_camera != pair.first_camera) by_camera[pair.second_camera].push_back(&pair);
  }
  std::vector<double> scales(scene.cameras.size(), 1);
  for (int sweep = 0; sweep < kFocalLengthSweeps; ++sweep) {
    for (std::uint32_t camera = 0; camera < scales.size(); ++camera) {
      if (IsGuessed(scene.cameras[camera]))
        scales[camera] = BestScaleOf(camera, by_camera[camera], scales);
    }
  }
  for (std::size_t camera = 0; camera < scales.size(); ++camera) {
    Camera& guessed = scene.cameras[camera].camera;
    if (scales[camera] != 1) guessed = WithScaledFocal(guessed, scales[camera]);
  }
}

}  // namespace tiepoint
