// With known focal lengths, LO-RANSAC looks for a pose from five-point samples, and otherwise for a
// fundamental matrix from seven-point samples. A second search looks for a plane among the inliers,
// because a dominant plane misleads both: it fits two poses equally well, and a fundamental matrix
// with any epipole (Chum, Werner and Matas, "Two-view geometry estimation unaffected by a dominant
// plane", 2005). The matches off the plane must then decide.

#include "geometry/verification/estimate.h"

#include <numeric>

#include "geometry/estimation/ransac.h"
#include "geometry/solvers/decompose.h"
#include "geometry/solvers/solvers.h"

namespace tiepoint {
namespace {

template <class Model>
using BestModelSoFar = std::optional<ScoredModel<Model>>;

template <class Model>
void KeepHigherScoringModel(const ScoredModel<Model>& candidate, BestModelSoFar<Model>& best) {
  if (!best || candidate.score > best->score) best = candidate;
}

Indices IndicesBelow(int count) {
  Indices indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

// Both lists must be in ascending order.
Indices SortedSetDifference(const Indices& all, const Indices& unwanted) {
  Indices rest;
  rest.reserve(all.size());
  std::ranges::set_difference(all, unwanted, std::back_inserter(rest));
  return rest;
}

// Holds what the searches of one pair share: the matches, the thresholds and the random numbers.
class TwoViewEstimator {
 public:
  explicit TwoViewEstimator(const TwoViewFitProblem& problem)
      : problem_(problem),
        matches_(problem.matches),
        tuning_(problem.tuning.estimation),
        max_error_px_(problem.options.max_error),
        fit_threshold_px_(problem.FitThresholdPx()),
        sampling_pool_(IndicesBelow(problem.sampling_pool_size)),
        random_(problem.options.seed) {}

  ModelEstimates EstimateCalibrated() {
    const auto solve = [&](const SampleBatch<5>& samples, const Correspondences& screening,
                           float score_to_beat) {
      return SolvePosesThatMayBeatScore(samples, screening, score_to_beat);
    };
    BestModelSoFar<Pose> best = RunRansac<Pose, 5>(EpipolarSearchOptions(), solve);
    ModelEstimates estimates;
    estimates.dominant_plane = FindDominantPlane(best);
    if (estimates.dominant_plane && tuning_.try_poses_of_plane)
      TryPosesFromHomography(*estimates.dominant_plane, best);
    if (!best) return estimates;

    estimates.pose = WithInliers(RefineOnInliers(best->model));
    // If the pose explains enough of all the matches, no fundamental matrix could displace it.
    if (problem_.tuning.choice.doubt_focal_lengths &&
        estimates.pose->inliers.size() <
            problem_.MinPoseToFundamentalInlierRatio() * matches_.size()) {
      estimates.fundamental = FitFundamentalInCaseFocalIsWrong(estimates.pose->model);
    }
    return estimates;
  }

  ModelEstimates EstimateUncalibrated() {
    RansacOptions options = EpipolarSearchOptions();
    options.max_runner_up_refinements = tuning_.fundamental_max_runners_up;
    BestModelSoFar<Fundamental> best = RunRansac<Fundamental, 7>(options, SolveFundamental);
    ModelEstimates estimates;
    estimates.dominant_plane = FindDominantPlane(best);
    if (estimates.dominant_plane) {
      if (tuning_.search_parallax) SearchPlaneAndParallax(*estimates.dominant_plane, best);
      if (!best || !HasParallax(best->model, *estimates.dominant_plane)) {
        BestModelSoFar<Pose> pose;
        TryPosesFromHomography(*estimates.dominant_plane, pose);
        if (pose) {
          estimates.pose_from_homography = pose->model;
          return estimates;
        }
      }
    }
    if (!best) return estimates;

    ModelWithInliers<Fundamental> refined = WithInliers(RefineOnInliers(best->model));
    ModelWithInliers<Fundamental> grown = RefitToGainInliers(refined);
    if (refined.inliers.size() < tuning_.min_inlier_share_to_skip_growth * grown.inliers.size()) {
      estimates.fundamental = std::move(grown);
    } else {
      estimates.fundamental = std::move(refined);
    }
    return estimates;
  }

 private:
  template <class Model>
  ModelWithInliers<Model> WithInliers(const Model& model) const {
    return {model, Inliers(model, matches_, max_error_px_)};
  }

  template <class Model, int kSampleSize, class Solve>
  BestModelSoFar<Model> RunRansac(const RansacOptions& options, const Solve& solve) {
    return Ransac<Model, kSampleSize>(matches_, options, problem_.tuning.ransac, solve, random_);
  }

  // Chooses the matches on which to screen minimal models, from those that a good one may fit.
  Indices ScreeningMatches(std::span<const int> likely, int max_size) {
    if (!problem_.tuning.ransac.screen_on_subset) return IndicesBelow(matches_.size());
    return ShuffledSelection(likely, max_size, random_);
  }

  // A pool that was not filtered may hold so few true matches that a subset would miss them.
  Indices EpipolarScreeningMatches() {
    if (!problem_.is_sampling_pool_coherent) return sampling_pool_;
    const int count = std::max(problem_.sampling_pool_size,
                               std::min(tuning_.min_screening_matches, matches_.size()));
    return ScreeningMatches(IndicesBelow(count), tuning_.max_screening_matches);
  }

  // Returns the options of the main search, for a pose or a fundamental matrix.
  RansacOptions EpipolarSearchOptions() {
    const int min_inliers = problem_.options.min_inliers;
    if (problem_.is_sampling_pool_coherent) {
      return {.sampling_pool = sampling_pool_,
              .screening_matches = EpipolarScreeningMatches(),
              .threshold_px = fit_threshold_px_,
              .min_inliers_in_pool =
                  static_cast<int>(tuning_.coherent_pool_min_support_share * min_inliers),
              .trials = tuning_.coherent_pool_trials,
              .min_inliers_to_exceed_max_trials = min_inliers - 1,
              .ample_inliers = std::max(tuning_.ample_inliers, 2 * min_inliers),
              .max_trials_with_ample_inliers = tuning_.max_trials_with_ample_inliers};
    }
    return {.sampling_pool = sampling_pool_,
            .screening_matches = EpipolarScreeningMatches(),
            .threshold_px = fit_threshold_px_,
            .min_inliers_in_pool = min_inliers,
            .trials = tuning_.raw_pool_trials};
  }

  // Solves five-point samples, and returns the poses that might beat the score and that have their
  // own sample in front of both cameras.
  Solutions<Pose, 10 * kMinimalSamplesPerBatch> SolvePosesThatMayBeatScore(
      const SampleBatch<5>& samples, const Correspondences& screening, float score_to_beat) const {
    const double tolerance_radians = max_error_px_ * matches_.radians_per_pixel();
    const float bail_out_score = problem_.tuning.ransac.bail_out ? score_to_beat : 0;
    Solutions<Pose, 10 * kMinimalSamplesPerBatch> poses;
    for (const auto& [essential, sample] : SolveEssential(samples)) {
      if (tuning_.bound_essential_score &&
          MsacScore(essential, screening, fit_threshold_px_, bail_out_score) <= score_to_beat) {
        continue;
      }
      if (const auto pose =
              PoseByCheirality(essential.matrix, samples[sample], tolerance_radians)) {
        poses.push_back(*pose);
      }
    }
    return poses;
  }

  // Looks for a plane that holds most of the epipolar model's inliers or, if those are too few to
  // verify the pair, most of the pool.
  template <class Model>
  std::optional<ModelWithInliers<Homography>> FindDominantPlane(
      const BestModelSoFar<Model>& epipolar) {
    Indices pool = epipolar ? Inliers(epipolar->model, matches_, max_error_px_) : Indices();
    if (std::ssize(pool) < problem_.options.min_inliers) pool = sampling_pool_;
    const RansacOptions options{
        .sampling_pool = pool,
        .screening_matches = ScreeningMatches(pool, tuning_.max_screening_matches),
        .threshold_px = tuning_.transfer_per_threshold * fit_threshold_px_,
        .min_inliers_in_pool = static_cast<int>(tuning_.dominant_plane_share * pool.size()),
        .trials = tuning_.plane_trials};
    const BestModelSoFar<Homography> found = RunRansac<Homography, 4>(options, SolveHomography);
    if (!found) return std::nullopt;
    ModelWithInliers<Homography> plane = WithInliers(found->model);
    if (std::ssize(plane.inliers) < options.min_inliers_in_pool) return std::nullopt;
    return plane;
  }

  // Lets the two poses of a plane compete with `best`. They fit the plane equally well, so the
  // matches off it, or those that fall behind a camera, decide.
  void TryPosesFromHomography(const ModelWithInliers<Homography>& plane,
                              BestModelSoFar<Pose>& best) const {
    const Solutions<Pose, 4> poses = PosesOfHomography(plane.model);
    std::vector<ScoredModel<Pose>> optimized;
    // Each pose comes twice in a row, with both signs of its translation.
    for (const Pose* both_signs = poses.begin(); both_signs != poses.end(); both_signs += 2) {
      BestModelSoFar<Pose> start;
      for (const Pose& pose : std::span(both_signs, 2)) {
        KeepHigherScoringModel({pose, MsacScore(pose, matches_, max_error_px_)}, start);
      }
      if (!start) continue;
      MatchErrors errors(matches_);
      optimized.push_back(OptimizeLocally(start->model, matches_, fit_threshold_px_,
                                          problem_.tuning.ransac, errors));
      KeepHigherScoringModel(optimized.back(), best);
    }
    if (best && optimized.size() == 2 && tuning_.prefer_frontal_plane)
      BreakTieBetweenPosesOfPlane(plane, optimized[0], optimized[1], *best);
  }

  // Where noise alone would decide, the pose wins from which the plane is seen more frontally,
  // since few features match at a grazing angle. A wall that the camera passes sideways is
  // otherwise as often taken for a plane that it flies along.
  void BreakTieBetweenPosesOfPlane(const ModelWithInliers<Homography>& plane,
                                   ScoredModel<Pose> frontal, ScoredModel<Pose> grazing,
                                   ScoredModel<Pose>& best) const {
    Eigen::Vector3d view = Eigen::Vector3d::Zero();
    for (const int match : plane.inliers) view += matches_.Bearings(match).first;
    const auto frontality = [&](const Pose& pose) {
      return std::abs(NormalOfPlane(plane.model, pose).dot(view));
    };
    if (frontality(frontal.model) < frontality(grazing.model)) std::swap(frontal, grazing);
    const auto distance_from_best = [&](const Pose& pose) {
      return (pose.rotation - best.model.rotation).norm();
    };
    if (distance_from_best(grazing.model) < distance_from_best(frontal.model) &&
        best.score - frontal.score < std::sqrt(best.score))
      best = frontal;
  }

  // Samples the epipole alone, from the matches off the plane, and lets the result compete with
  // `best`.
  void SearchPlaneAndParallax(const ModelWithInliers<Homography>& plane,
                              BestModelSoFar<Fundamental>& best) {
    const Indices off_plane = SortedSetDifference(IndicesBelow(matches_.size()), plane.inliers);
    // Few of those may be true, so none is left out of the screening.
    const RansacOptions options{.sampling_pool = off_plane,
                                .screening_matches = ScreeningMatches(off_plane, matches_.size()),
                                .threshold_px = fit_threshold_px_,
                                .min_inliers_in_pool = tuning_.min_parallax_matches,
                                .trials = tuning_.parallax_trials,
                                .max_runner_up_refinements = 0};
    const auto solve = [&](const SampleBatch<2>& samples) {
      return SolvePlaneAndParallax(plane.model, samples);
    };
    if (const auto found = RunRansac<Fundamental, 2>(options, solve))
      KeepHigherScoringModel(*found, best);
  }

  // Tells whether more matches off the plane support the model than could by chance.
  bool HasParallax(const Fundamental& model, const ModelWithInliers<Homography>& plane) const {
    const Indices off_plane =
        SortedSetDifference(Inliers(model, matches_, fit_threshold_px_), plane.inliers);
    return std::ssize(off_plane) >= tuning_.min_parallax_matches;
  }

  template <class Model>
  Model RefineOnInliers(Model model) const {
    if (!tuning_.final_refinement) return model;
    const RefineOptions options{
        .loss_scale_px = tuning_.final_loss_scale_per_threshold * fit_threshold_px_,
        .max_iterations = tuning_.final_max_iterations};
    for (int round = 0; round < tuning_.final_rounds; ++round) {
      model = Refine(model, matches_.Subset(Inliers(model, matches_, max_error_px_)), options);
    }
    return model;
  }

  // Refits a fundamental matrix to a wide band of matches, for as long as that gains inliers.
  ModelWithInliers<Fundamental> RefitToGainInliers(ModelWithInliers<Fundamental> best) const {
    if (!tuning_.grow_fundamental) return best;
    const RefineOptions options{.loss_scale_px = max_error_px_,
                                .max_iterations = tuning_.growth_max_iterations};
    for (int round = 0; round < tuning_.growth_max_rounds; ++round) {
      const Indices nearby =
          Inliers(best.model, matches_, tuning_.growth_band_per_max_error * max_error_px_);
      if (nearby.size() * tuning_.min_inlier_share_to_skip_growth <= best.inliers.size()) break;
      ModelWithInliers<Fundamental> grown = WithInliers(
          Refine(best.model, matches_.Subset(nearby, tuning_.growth_max_matches), options));
      if (grown.inliers.size() <= best.inliers.size()) break;
      best = std::move(grown);
    }
    return best;
  }

  // Returns the best fundamental matrix that can be found cheaply, in case a focal length is wrong.
  ModelWithInliers<Fundamental> FitFundamentalInCaseFocalIsWrong(const Pose& pose) {
    ModelWithInliers<Fundamental> best =
        RefitToGainInliers(WithInliers(Fundamental{pose.Essential()}));
    const bool explains_pool = best.inliers.size() + problem_.tuning.choice.chance_inliers >=
                               problem_.MinPoseToFundamentalInlierRatio() * sampling_pool_.size();
    if (explains_pool || !tuning_.search_fundamental_afresh) return best;
    const RansacOptions options{.sampling_pool = sampling_pool_,
                                .screening_matches = EpipolarScreeningMatches(),
                                .threshold_px = fit_threshold_px_,
                                .min_inliers_in_pool = static_cast<int>(best.inliers.size()),
                                .trials = tuning_.fresh_fundamental_trials};
    if (const auto found = RunRansac<Fundamental, 7>(options, SolveFundamental)) {
      ModelWithInliers<Fundamental> fresh = RefitToGainInliers(WithInliers(found->model));
      if (fresh.inliers.size() > best.inliers.size()) return fresh;
    }
    return best;
  }

  const TwoViewFitProblem& problem_;
  const Correspondences& matches_;
  const VerifierTuning::ModelEstimation& tuning_;
  double max_error_px_;
  double fit_threshold_px_;
  Indices sampling_pool_;
  Random random_;
};

}  // namespace

ModelEstimates EstimateModels(const TwoViewFitProblem& problem) {
  TwoViewEstimator estimator(problem);
  if (problem.focal_certainty == FocalLengthCertainty::kGuessed)
    return estimator.EstimateUncalibrated();
  return estimator.EstimateCalibrated();
}

}  // namespace tiepoint
