#include "geometry/calibration/lens_fit.h"

#include <Eigen/Cholesky>
#include <numeric>

#include "base/openmp_for.h"
#include "geometry/calibration/camera_changes.h"
#include "geometry/estimation/manifolds.h"
#include "geometry/estimation/refine.h"
#include "geometry/estimation/residuals.h"
#include "geometry/solvers/decompose.h"
#include "geometry/verification/choose_model.h"

namespace tiepoint {
namespace {

using Eigen::ArrayXd;
using Eigen::MatrixXd;
using Eigen::VectorXd;

// At these parameters a manifold gives its starting model.
constexpr LeastSquaresVector kZeroManifoldParameters{};

// A point that the lens cannot unproject gets this error, which makes it as bad as any outlier.
constexpr double kErrorWhenUnprojectionFailsPx = 1e9;
// A pose that starts near its minimum converges within this many iterations.
constexpr int kMaxPoseRefinementIterations = 8;

// Returns the weighted errors of a manifold's starting model, with no robust loss.
template <class Manifold>
ArrayXd UnweightedResiduals(const Manifold& manifold, const Correspondences& bearings,
                            double* jacobian = nullptr) {
  const double* const start = kZeroManifoldParameters.data();
  const Eigen::Matrix3d matrix = manifold.MatrixAtParameters(start);
  ArrayXd errors =
      jacobian == nullptr
          ? EpipolarResiduals(matrix, bearings)
          : EpipolarResiduals(matrix, bearings, manifold.DerivativesAtParameters(start), jacobian);
  for (int i = 0; i < bearings.size(); ++i) {
    if (!std::isfinite(bearings.Bearings(i).first.dot(bearings.Bearings(i).second)))
      errors[i] = kErrorWhenUnprojectionFailsPx;
  }
  return errors;
}

// Returns the weights w of the Geman-McClure cost, which robust_cost.h defines.
ArrayXd RobustWeights(const ArrayXd& errors, double loss_scale_px) {
  return (1 + (errors / loss_scale_px).square()).inverse();
}

template <class Manifold>
double MeanRobustCost(const Manifold& manifold, const Correspondences& bearings,
                      double loss_scale_px) {
  const ArrayXd errors = UnweightedResiduals(manifold, bearings);
  return (errors.square() * RobustWeights(errors, loss_scale_px)).sum() / bearings.size();
}

NormalEquations NormalEquationsOf(const MatrixXd& jacobian, const VectorXd& residuals) {
  NormalEquations equations;
  for (int i = 0; i < jacobian.cols(); ++i) {
    equations.gradient[i] = jacobian.col(i).dot(residuals);
    for (int j = i; j < jacobian.cols(); ++j)
      equations.hessian[i][j] = jacobian.col(i).dot(jacobian.col(j));
  }
  return equations;
}

// Tells whether a change of focal length is small enough to leave a pose in the same minimum.
bool IsSmallFocalChange(double focal_scale) { return std::abs(focal_scale - 1) < 0.02; }

// Refits a pose after the focal length was multiplied by `focal_scale`. As a rule the better start
// is the pose that keeps the epipolar geometry in pixels. The old pose itself is better where that
// geometry is not unique, as on a plane, so both are tried.
Pose RefitPoseAfterFocalChange(const Pose& old, double focal_scale, const Correspondences& bearings,
                               double loss_scale_px) {
  if (IsSmallFocalChange(focal_scale))
    return Refine(old, bearings, {loss_scale_px, kMaxPoseRefinementIterations});
  const Eigen::DiagonalMatrix<double, 3> stretch(focal_scale, focal_scale, 1);
  const Pose carried = PosesOfEssential(NearestEssential(stretch * old.Essential() * stretch))[0];
  const Pose rough =
      Refine(carried, bearings, {.loss_scale_px = 10 * loss_scale_px, .max_iterations = 4});
  return std::ranges::min({Refine(rough, bearings, {loss_scale_px, kMaxPoseRefinementIterations}),
                           Refine(old, bearings, {loss_scale_px, kMaxPoseRefinementIterations})},
                          {}, [&](const Pose& pose) {
                            return MeanRobustCost(PoseManifold(pose), bearings, loss_scale_px);
                          });
}

// Estimates a pair's models by RANSAC, from no start.
TwoViewModels EstimateModelsFromScratch(const Correspondences& bearings, FocalLengthCertainty focal,
                                        double loss_scale_px) {
  return FitModelsToInliers(bearings, focal, {.max_error = 4 * loss_scale_px});
}

}  // namespace

LensFit::LensFit(const Camera& camera, std::span<const CalibrationInliers> samples,
                 double loss_scale_px, int threads)
    : camera_(camera),
      pairs_(samples),
      loss_scale_px_(loss_scale_px),
      threads_(threads),
      pair_poses_(samples.size(), {Eigen::Matrix3d::Identity(), Eigen::Vector3d::UnitX()}),
      pair_costs_(samples.size()) {
  SetCamera(camera, PoseSearch::kGlobal);
}

LensFit LensFit::WithCamera(const Camera& camera) const {
  LensFit fit = *this;
  fit.SetCamera(camera, PoseSearch::kGlobal);
  return fit;
}

Correspondences LensFit::BearingsOf(std::size_t pair, const Camera& camera) const {
  View first = pairs_[pair].first;
  View second = pairs_[pair].second;
  first.camera = second.camera = &camera;
  return {first, second, pairs_[pair].inliers};
}

void LensFit::SetCamera(const Camera& camera, PoseSearch search) {
  const double focal_scale = MeanFocal(camera) / MeanFocal(camera_);
  camera_ = camera;
  OpenMpParallelFor(pairs_.size(), threads_, [&](std::size_t pair) {
    const Correspondences bearings = BearingsOf(pair, camera_);
    // Flat scenes have several minima, so a fresh search competes with the pose so far.
    TwoViewModels fresh;
    if (search == PoseSearch::kGlobal)
      fresh = EstimateModelsFromScratch(bearings, FocalLengthCertainty::kMeasured, loss_scale_px_);
    std::vector<Pose> poses{
        RefitPoseAfterFocalChange(pair_poses_[pair], focal_scale, bearings, loss_scale_px_)};
    if (fresh.pose)
      poses.push_back(
          Refine(*fresh.pose, bearings, {loss_scale_px_, kMaxPoseRefinementIterations}));
    if (fresh.pure_rotation)
      poses.push_back(Refine(Pose{fresh.pure_rotation->rotation, poses[0].translation}, bearings,
                             {loss_scale_px_, kMaxPoseRefinementIterations}));
    pair_costs_[pair] = std::numeric_limits<double>::infinity();
    for (const Pose& pose : poses) {
      const double cost = MeanRobustCost(PoseManifold(pose), bearings, loss_scale_px_);
      if (cost < pair_costs_[pair]) {
        pair_poses_[pair] = pose;
        pair_costs_[pair] = cost;
      }
    }
  });
}

double LensFit::MeanPairCost() const {
  return std::reduce(pair_costs_.begin(), pair_costs_.end()) / pair_costs_.size();
}

std::vector<double> LensFit::PairCostsWithFreeFundamental() const {
  std::vector<double> costs(pairs_.size());
  OpenMpParallelFor(pairs_.size(), threads_, [&](std::size_t pair) {
    const Correspondences bearings = BearingsOf(pair, camera_);
    const TwoViewModels fresh =
        EstimateModelsFromScratch(bearings, FocalLengthCertainty::kGuessed, loss_scale_px_);
    const Fundamental of_pose{pair_poses_[pair].Essential()};
    const auto cost_from = [&](const Fundamental& start) {
      return MeanRobustCost(
          FundamentalManifold(
              Refine(start, bearings, {.loss_scale_px = loss_scale_px_, .max_iterations = 10})),
          bearings, loss_scale_px_);
    };
    costs[pair] = std::min(cost_from(of_pose), cost_from(fresh.fundamental.value_or(of_pose)));
  });
  return costs;
}

LensFit LensFit::Optimized(FreeLensParameters free) const {
  // The derivatives by the lens are central differences over this step.
  constexpr double kStep = 3e-3;
  const int count = (free.focal ? 1 : 0) + (free.radial ? 1 : 0);
  LensFit fit = *this;
  if (count == 0) return fit;
  const auto camera_at = [&](const double* parameters) {
    const Camera distorted =
        free.radial ? WithRadialDistortionAdded(camera_, parameters[count - 1]) : camera_;
    return free.focal ? WithScaledFocal(distorted, std::exp(std::clamp(parameters[0], -1.0, 1.0)))
                      : distorted;
  };
  std::vector<int> first_rows{0};
  for (const CalibrationInliers& sample : pairs_) {
    first_rows.push_back(first_rows.back() +
                         RoundUp<int>(sample.inliers.size(), kFloatsPerSimdVector));
  }
  VectorXd residuals(first_rows.back());
  MatrixXd jacobian(residuals.size(), count);

  const auto evaluate = [&](const double* parameters, NormalEquations* equations) {
    std::vector<double> costs(pairs_.size());
    const Camera camera = camera_at(parameters);
    const double focal_scale = MeanFocal(camera) / MeanFocal(fit.camera_);
    // The solver asks for equations only at a step that it has accepted, so the fit follows it.
    if (equations != nullptr) fit.camera_ = camera;
    OpenMpParallelFor(pairs_.size(), threads_, [&](std::size_t pair) {
      const Correspondences bearings = BearingsOf(pair, camera);
      const Pose pose =
          RefitPoseAfterFocalChange(fit.pair_poses_[pair], focal_scale, bearings, loss_scale_px_);
      const PoseManifold manifold(pose);
      const int own_rows = first_rows[pair + 1] - first_rows[pair];
      Eigen::Matrix<double, Eigen::Dynamic, PoseManifold::kParameterCount> by_pose(
          own_rows, PoseManifold::kParameterCount);
      const ArrayXd errors = UnweightedResiduals(manifold, bearings, by_pose.data());
      const ArrayXd weights = RobustWeights(errors, loss_scale_px_);
      residuals.segment(first_rows[pair], own_rows) = errors * weights;
      costs[pair] = (errors.square() * weights).sum();
      if (equations == nullptr) return;

      fit.pair_poses_[pair] = pose;
      by_pose.array().colwise() *= weights;
      const auto normal = (by_pose.transpose() * by_pose).eval().ldlt();
      for (int i = 0; i < count; ++i) {
        const auto errors_at = [&](double step) {
          std::array<double, 2> moved{parameters[0], parameters[1]};
          moved.at(i) += step;
          return UnweightedResiduals(manifold, BearingsOf(pair, camera_at(moved.data())));
        };
        const ArrayXd rise = errors_at(kStep) - errors_at(-kStep);
        // A point at the very edge of what the lens reaches has no slope.
        const VectorXd slope = (rise.abs() < kErrorWhenUnprojectionFailsPx / 2)
                                   .select(weights * rise / (2 * kStep), 0);
        // Only the part of the slope that no change of pose can absorb goes into the Jacobian.
        jacobian.col(i).segment(first_rows[pair], own_rows) =
            slope - by_pose * normal.solve(by_pose.transpose() * slope);
      }
    });
    if (equations != nullptr) *equations = NormalEquationsOf(jacobian, residuals);
    return std::reduce(costs.begin(), costs.end());
  };
  const LeastSquaresProblem problem{
      .parameter_count = count,
      .max_iterations = 12,
      .cost_change_tolerance = 2e-5 * residuals.size() * loss_scale_px_ * loss_scale_px_};
  const Camera best = camera_at(MinimizeLeastSquares(problem, evaluate).data());
  const bool is_slight = IsSmallFocalChange(MeanFocal(best) / MeanFocal(camera_));
  fit.SetCamera(best, is_slight ? PoseSearch::kLocal : PoseSearch::kGlobal);
  return fit;
}

}  // namespace tiepoint
