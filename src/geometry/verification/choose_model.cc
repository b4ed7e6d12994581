// The model with fewer parameters wins unless the other explains clearly more: a pose before a
// fundamental matrix, and a pure rotation before either. A planar pair keeps its epipolar model,
// which also admits what stands off the plane, and gains the plane's homography.

#include "geometry/verification/choose_model.h"

#include <algorithm>
#include <utility>

#include "geometry/estimation/refine.h"
#include "geometry/estimation/scoring.h"
#include "geometry/solvers/decompose.h"

namespace tiepoint {
namespace {

// Returns the pose that comes nearest to a fundamental matrix under the assumed focal lengths.
Pose ApproximatePoseFromFundamental(const TwoViewFitProblem& problem,
                                    const ModelWithInliers<Fundamental>& fundamental) {
  const VerifierTuning::ModelChoice& tuning = problem.tuning.choice;
  const double scale_px = tuning.rough_pose_scale_per_max_error * problem.options.max_error;
  const Correspondences subset =
      problem.matches.Subset(fundamental.inliers, tuning.rough_pose_max_matches);
  // The four poses have the same epipolar errors, so any of them will do as a start.
  const Pose start = PosesOfEssential(NearestEssential(fundamental.model.matrix))[0];
  const Pose refined =
      Refine(start, subset,
             {.loss_scale_px = scale_px, .max_iterations = tuning.rough_pose_max_iterations});
  return std::ranges::max(PosesOfEssential(refined.Essential()), {},
                          [&](const Pose& pose) { return MsacScore(pose, subset, scale_px); });
}

// Chooses between the pose and the fundamental matrix, and takes the inliers out of `estimates`.
TwoViewFit ChooseEpipolarModel(const TwoViewFitProblem& problem, ModelEstimates& estimates) {
  auto& [pose, fundamental, plane, pose_from_homography] = estimates;
  if (plane && pose_from_homography) {
    // Every matrix [e]x H fits the plane, so the epipole e is taken from the plane's pose.
    const Fundamental of_plane{
        (CrossMatrix(pose_from_homography->translation) * plane->model.matrix).normalized()};
    return {
        {.kind = PairKind::kUncalibrated, .fundamental = of_plane, .pose = pose_from_homography},
        plane->inliers};
  }
  if (fundamental &&
      (!pose || pose->inliers.size() + problem.tuning.choice.chance_inliers <
                    problem.MinPoseToFundamentalInlierRatio() * fundamental->inliers.size())) {
    const Pose rough = ApproximatePoseFromFundamental(problem, *fundamental);
    return {{.kind = PairKind::kUncalibrated, .fundamental = fundamental->model, .pose = rough},
            std::move(fundamental->inliers)};
  }
  if (!pose) return {};
  return {{.kind = PairKind::kCalibrated,
           .fundamental = Fundamental{pose->model.Essential()},
           .pose = pose->model,
           .fundamental_is_from_pose = true},
          std::move(pose->inliers)};
}

FocalScaleRange AllowedFocalScaleRange(const TwoViewFitProblem& problem) {
  const VerifierTuning::ModelChoice& tuning = problem.tuning.choice;
  if (problem.focal_certainty == FocalLengthCertainty::kGuessed) return tuning.guessed_focal_scales;
  if (problem.focal_certainty == FocalLengthCertainty::kFromExif) return tuning.prior_focal_scales;
  if (problem.focal_certainty == FocalLengthCertainty::kExact) return {};
  return tuning.measured_focal_scales;
}

// Fits a pure rotation to a plane's inliers, starting from the orthogonal Procrustes solution.
PureRotation FitPureRotation(const TwoViewFitProblem& problem, const Indices& on_plane) {
  const VerifierTuning::ModelChoice& tuning = problem.tuning.choice;
  const Correspondences subset = problem.matches.Subset(on_plane, tuning.rotation_max_matches);
  Eigen::Matrix3d correlation = Eigen::Matrix3d::Zero();
  for (int i = 0; i < subset.size(); ++i) {
    correlation += subset.Bearings(i).second * subset.Bearings(i).first.transpose();
  }
  const RefineOptions coarse{
      .loss_scale_px = tuning.rotation_coarse_scale_per_max_error * problem.options.max_error,
      .max_iterations = tuning.rotation_coarse_iterations};
  const RefineOptions fine{.loss_scale_px = problem.FitThresholdPx(),
                           .max_iterations = tuning.rotation_fine_iterations};
  const FocalScaleRange focal_scale = AllowedFocalScaleRange(problem);
  const PureRotation start{NearestRotation(correlation)};
  return Refine(Refine(start, subset, coarse, focal_scale), subset, fine, focal_scale);
}

// Tells whether a pure rotation's homography fits as closely as the plane's, and leaves no parallax
// for the epipolar model to explain.
bool PureRotationExplainsMatches(const TwoViewFitProblem& problem, const Homography& of_rotation,
                                 const Homography& of_plane,
                                 const std::optional<Fundamental>& epipolar) {
  const VerifierTuning::ModelChoice& tuning = problem.tuning.choice;
  const Correspondences& matches = problem.matches;
  const double threshold_px = problem.FitThresholdPx();
  const auto falls_short = [&](double own_support, double other_support) {
    return own_support + tuning.rotation_chance_inliers <
           tuning.rotation_support_share * other_support;
  };
  if (falls_short(MsacScore(of_rotation, matches, threshold_px),
                  MsacScore(of_plane, matches, threshold_px))) {
    return false;
  }
  if (!epipolar) return true;
  const double transfer_px = problem.tuning.estimation.transfer_per_threshold * threshold_px;
  return !falls_short(Inliers(of_rotation, matches, transfer_px).size(),
                      Inliers(*epipolar, matches, threshold_px).size());
}

}  // namespace

TwoViewFit ChooseModel(const TwoViewFitProblem& problem, ModelEstimates estimates) {
  const VerifierTuning::ModelChoice& tuning = problem.tuning.choice;
  TwoViewFit fit = ChooseEpipolarModel(problem, estimates);
  if (!estimates.dominant_plane) return fit;
  const ModelWithInliers<Homography>& plane = *estimates.dominant_plane;
  if (plane.inliers.size() <= tuning.planar_share * fit.inliers.size()) return fit;

  if (tuning.detect_pure_rotation) {
    const PureRotation rotation = FitPureRotation(problem, plane.inliers);
    const Homography homography = rotation.AsHomography();
    if (PureRotationExplainsMatches(problem, homography, plane.model, fit.models.fundamental)) {
      return {{.kind = PairKind::kPanoramic, .homography = homography, .pure_rotation = rotation},
              Inliers(homography, problem.matches, problem.options.max_error)};
    }
  }
  if (!fit.models.fundamental) return fit;
  fit.models.kind = PairKind::kPlanar;
  fit.models.homography = plane.model;
  return fit;
}

TwoViewModels FitModelsToInliers(const Correspondences& inliers, FocalLengthCertainty focal,
                                 const VerifyOptions& options) {
  const TwoViewFitProblem problem{.matches = inliers,
                                  .sampling_pool_size = inliers.size(),
                                  .is_sampling_pool_coherent = true,
                                  .focal_certainty = focal,
                                  .options = options};
  return ChooseModel(problem, EstimateModels(problem)).models;
}

}  // namespace tiepoint
