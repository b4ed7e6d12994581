// The matches through one placed image have a far higher share of inliers than all matches
// together, and those through a look-alike give a pose of their own. So each of the best images
// gets its own resection. Every such pose is then refined and scored on all the matches.

#include "multiview/alignment/localization.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <unordered_set>

#include "base/median.h"
#include "base/pooled_for.h"
#include "multiview/adjustment/reprojection.h"

namespace tiepoint {
namespace {

constexpr std::size_t kImagesWithOwnResection = 6;
constexpr std::size_t kMatchesPerResection = 100;
// The scale of Cauchy's loss at each step of refinement, in pixels of the working image.
constexpr std::array kLossScalesOfSteps{8.0, 8.0, 4.0, 4.0, 2.0, 2.0, 1.0, 1.0};
// Intrinsics are estimated only if that makes the fit better by this factor.
constexpr double kMinGainOfEstimatedCamera = 1.15;
// A rival pose shares less than half of its inliers with the best, and has this share of as many.
constexpr double kMinShareOfInliersOfRival = 0.8;
// These bound the pose's standard deviation if the measurements have one of a pixel. The first is 3
// degrees. The second admits a photo of flat ground whose distance rests on EXIF's focal length.
constexpr double kMaxTurnSigmaOfLocalization = 0.052;
constexpr double kMaxShiftSigmaOfLocalizationPerDepth = 0.1;

constexpr int kMaxUnknownsOfImage = 6 + kMaxFreeIntrinsics;
using ImageNormalMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::ColMajor,
                                        kMaxUnknownsOfImage, kMaxUnknownsOfImage>;
using ImageVector =
    Eigen::Matrix<double, Eigen::Dynamic, 1, Eigen::ColMajor, kMaxUnknownsOfImage, 1>;

struct PoseHypothesis {
  CameraPose pose = {};
  BundleCamera camera = {};
  std::vector<PointMatch> inliers = {};
  double median_error = 0;
};

// Returns infinity if the error is not below `max_error`, and for a point that only projects there
// because it is behind the camera or beyond the fold of the lens's polynomial.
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

PoseHypothesis RefinedOnAllMatches(PoseHypothesis hypothesis, std::span<const PointMatch> matches) {
  auto& [camera, free] = hypothesis.camera;
  for (const double loss_scale : kLossScalesOfSteps) {
    const ImageNormalEquations system(hypothesis, matches, loss_scale);
    const ImageVector change = -system.normal.llt().solve(system.gradient);
    if (!change.allFinite()) return {};
    hypothesis.pose.Move(change.head<3>(), change.segment<3>(3));
    for (Eigen::Index i = 6; i < change.size(); ++i) camera.params[free[i - 6].index] += change[i];
    if (!WhyCameraIsInvalid(camera).empty()) return {};
  }
  CollectDistinctInliers(hypothesis, matches);
  return hypothesis;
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

bool IsRivalOf(const PoseHypothesis& best, const PoseHypothesis& other) {
  if (other.inliers.size() < kMinShareOfInliersOfRival * best.inliers.size()) return false;
  const Lens lens(best.camera.camera);
  const auto fits_best = [&](const PointMatch& match) {
    return std::isfinite(WeightedErrorOfMatch(lens, best.pose, match, 3 * kMaxReprojectionError));
  };
  return 2 * std::ranges::count_if(other.inliers, fits_best) < std::ssize(other.inliers);
}

class LocalizationProblem {
 public:
  LocalizationProblem(std::span<const std::vector<PointMatch>> matches_by_image, int threads)
      : threads_(threads) {
    std::vector<std::span<const PointMatch>> ranked(matches_by_image.begin(),
                                                    matches_by_image.end());
    std::ranges::stable_sort(ranked, std::greater(), &std::span<const PointMatch>::size);
    for (const std::span<const PointMatch> matches : ranked) {
      all_.insert(all_.end(), matches.begin(), matches.end());
      const std::span<const PointMatch> best =
          matches.first(std::min(matches.size(), kMatchesPerResection));
      if (samples_.size() < kImagesWithOwnResection)
        samples_.emplace_back(best.begin(), best.end());
    }
    const auto ends = [](const PointMatch& match) {
      return std::pair(match.measurement.feature, match.point);
    };
    std::ranges::stable_sort(all_, {}, ends);
    all_.erase(std::ranges::unique(all_, {}, ends).begin(), all_.end());
    // An image that overlaps several others a little has enough matches only with all of them.
    std::vector<PointInImage>& mixed =
        samples_.emplace_back(std::min(all_.size(), 2 * kMatchesPerResection));
    for (std::size_t i = 0; i < mixed.size(); ++i) mixed[i] = all_[i * all_.size() / mixed.size()];
  }

  // Returns a hypothesis for each sample, with the most inliers first. `resect` takes a sample.
  template <class ResectSample>
  std::vector<PoseHypothesis> Solve(const ResectSample& resect, bool frees_intrinsics) const {
    std::vector<PoseHypothesis> found(samples_.size());
    OpenMpParallelFor(found.size(), threads_, [&](std::size_t i) {
      if (const std::optional<Resection> start = resect(samples_[i]))
        found[i] = Refined(start->pose, start->camera, frees_intrinsics);
    });
    std::ranges::stable_sort(found, std::greater(),
                             [](const PoseHypothesis& one) { return one.inliers.size(); });
    return found;
  }

  PoseHypothesis Refined(const CameraPose& pose, const Camera& camera,
                         bool frees_intrinsics) const {
    PoseHypothesis start{.pose = pose, .camera = {camera}};
    if (frees_intrinsics) start.camera.free_intrinsics = FreeIntrinsicsOf(camera);
    return RefinedOnAllMatches(std::move(start), all_);
  }

 private:
  int threads_;
  std::vector<PointMatch> all_;
  std::vector<std::vector<PointInImage>> samples_;
};

bool HasEnoughInliers(const std::vector<PoseHypothesis>& found) {
  return !found.empty() && found[0].inliers.size() >= kMinLocalizationInliers;
}

bool FitsClearlyBetter(const PoseHypothesis& estimated, const PoseHypothesis& held) {
  return estimated.inliers.size() > kMinGainOfEstimatedCamera * held.inliers.size() ||
         (kMinGainOfEstimatedCamera * estimated.inliers.size() > held.inliers.size() &&
          kMinGainOfEstimatedCamera * estimated.median_error < held.median_error);
}

// Estimates the intrinsics too, from EXIF's focal length or else from a sweep of all.
std::vector<PoseHypothesis> SolveWithPrior(const LocalizationProblem& problem, Camera prior) {
  using Sample = std::span<const PointInImage>;
  std::vector<PoseHypothesis> found;
  if (prior.focal_known) {
    found = problem.Solve([&](Sample sample) { return Resect(prior, sample); },
                          /*frees_intrinsics=*/true);
  }
  if (HasEnoughInliers(found)) return found;
  prior.focal_known = false;
  return problem.Solve([&](Sample sample) { return ResectWithUnknownFocalLength(prior, sample); },
                       /*frees_intrinsics=*/true);
}

}  // namespace

ImageLocalization LocalizeImage(const CameraCandidates& cameras,
                                std::span<const std::vector<PointMatch>> matches_by_image,
                                int threads) {
  const LocalizationProblem problem(matches_by_image, threads);
  std::vector<PoseHypothesis> found;
  if (const std::optional<Camera>& camera = cameras.calibrated) {
    found =
        problem.Solve([&](std::span<const PointInImage> sample) { return Resect(*camera, sample); },
                      /*frees_intrinsics=*/false);
  }
  if (cameras.prior && !HasEnoughInliers(found)) {
    found = SolveWithPrior(problem, *cameras.prior);
  } else if (cameras.prior) {
    Camera doubted = found[0].camera.camera;
    doubted.focal_known = false;
    PoseHypothesis estimated = problem.Refined(found[0].pose, doubted, /*frees_intrinsics=*/true);
    if (FitsClearlyBetter(estimated, found[0])) {
      std::vector<PoseHypothesis> afresh = SolveWithPrior(problem, *cameras.prior);
      found[0] = std::move(estimated);
      if (FitsClearlyBetter(afresh[0], found[0])) found = std::move(afresh);
    }
  }
  if (!HasEnoughInliers(found)) return {LocalizationOutcome::kTooFewInliers};
  PoseHypothesis& best = found[0];
  if (std::ranges::any_of(found,
                          [&](const PoseHypothesis& other) { return IsRivalOf(best, other); }))
    return {LocalizationOutcome::kAmbiguous};
  if (!IsPoseDetermined(best)) return {LocalizationOutcome::kPoseUndetermined};
  best.camera.camera.focal_known = true;
  return {LocalizationOutcome::kLocalized, best.pose, best.camera.camera,
          !best.camera.free_intrinsics.empty(), std::move(best.inliers)};
}

}  // namespace tiepoint
