#include "geometry/lens_fit.h"

#include <Eigen/Cholesky>
#include <numeric>

#include "base/workers.h"
#include "geometry/charts.h"
#include "geometry/refine.h"

namespace tiepoint {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr std::array<double, kMostParameters> kOrigin{};

// The FOV model's omega acts as a k1 of -omega^2 / 3, and is moved in those terms.
int RadialIndex(CameraModel model) {
  return InfoOf(model).IndexOf(model == CameraModel::kFov ? "omega" : "k1");
}

Camera Bent(Camera camera, double change) {
  double& term = camera.params.at(RadialIndex(camera.model));
  term = camera.model == CameraModel::kFov ? std::sqrt(std::clamp(term * term - 3 * change, 1e-4, 9.0))
                                           : std::clamp(term + change, -5.0, 5.0);
  return camera;
}

// A point that the lens cannot reach costs as much as an outlier.
template <class Chart>
VectorXd Residuals(const Chart& chart, const Correspondences& rays, double scale, double* jacobian) {
  VectorXd residuals(ResidualCount(Chart::kKind, rays));
  EvaluateChart(chart, kOrigin.data(), rays, scale, residuals.data(), jacobian);
  for (int i = 0; i < rays.size(); ++i) {
    if (!std::isfinite(rays.Rays(i).first.dot(rays.Rays(i).second))) residuals[i] = scale;
  }
  return residuals;
}

template <class Chart>
double MeanCost(const Chart& chart, const Correspondences& rays, double scale) {
  return Residuals(chart, rays, scale, nullptr).squaredNorm() / rays.size();
}

Pose Refit(const Pose& start, const Correspondences& rays, double scale) {
  return Refine(Refine(start, rays, {20 * scale, 4}), rays, {scale, 8});
}

}  // namespace

bool HasRadialTerm(CameraModel model) { return RadialIndex(model) >= 0; }

Camera Zoomed(Camera camera, double zoom) {
  const CameraModelInfo& info = InfoOf(camera.model);
  for (int i = 0; i < info.IndexOf("cx"); ++i) camera.params[i] *= zoom;
  if (info.projection == Projection::kPerspective && HasRadialTerm(camera.model)) {
    return Bent(camera, camera.params[RadialIndex(camera.model)] * (zoom * zoom - 1));
  }
  return camera;
}

LensFit::LensFit(Camera camera, std::span<const LensSample> samples, double scale, int threads)
    : camera_(std::move(camera)),
      samples_(samples),
      scale_(scale),
      threads_(threads),
      sample_focal_(MeanFocal(camera_)) {
  *this = AtZoom(1);
}

LensFit LensFit::AtZoom(double zoom) const {
  LensFit fit = *this;
  fit.poses_.clear();
  const double from_samples = zoom * MeanFocal(camera_) / sample_focal_;
  const Eigen::DiagonalMatrix<double, 3> stretch(from_samples, from_samples, 1);
  for (const LensSample& sample : samples_) {
    fit.poses_.push_back(
        PosesOfEssential(NearestEssential(stretch * sample.fundamental.matrix * stretch))[0]);
  }
  fit.MoveTo(Zoomed(camera_, zoom));
  return fit;
}

LensFit LensFit::With(const Camera& camera) const {
  LensFit fit = *this;
  fit.MoveTo(camera);
  return fit;
}

Correspondences LensFit::RaysOf(std::size_t pair, const Camera& camera) const {
  View first = samples_[pair].first;
  View second = samples_[pair].second;
  first.camera = second.camera = &camera;
  return {first, second, samples_[pair].inliers};
}

void LensFit::MoveTo(const Camera& camera) {
  camera_ = camera;
  costs_.resize(samples_.size());
  ParallelFor(samples_.size(), threads_, [&](std::size_t pair) {
    const Correspondences rays = RaysOf(pair, camera_);
    poses_[pair] = Refit(poses_[pair], rays, scale_);
    costs_[pair] = MeanCost(PoseChart(poses_[pair]), rays, scale_);
  });
}

double LensFit::Cost() const { return std::reduce(costs_.begin(), costs_.end()) / costs_.size(); }

std::vector<double> LensFit::FreeCosts() const {
  std::vector<double> costs(samples_.size());
  ParallelFor(samples_.size(), threads_, [&](std::size_t pair) {
    const Correspondences rays = RaysOf(pair, camera_);
    const Fundamental rough = Refine(Fundamental{poses_[pair].Essential()}, rays, {20 * scale_, 6});
    costs[pair] = MeanCost(FundamentalChart(Refine(rough, rays, {scale_, 8})), rays, scale_);
  });
  return costs;
}

void LensFit::Optimize(bool focal, bool radial) {
  constexpr double kStep = 1e-3;
  const int count = (focal ? 1 : 0) + (radial ? 1 : 0);
  const Camera start = camera_;
  const auto camera_at = [&](const double* parameters) {
    const Camera bent = radial ? Bent(start, parameters[count - 1]) : start;
    return focal ? Zoomed(bent, std::exp(std::clamp(parameters[0], -1.0, 1.0))) : bent;
  };
  std::vector<int> first_rows{0};
  for (const LensSample& sample : samples_) {
    first_rows.push_back(first_rows.back() + RoundUp<int>(sample.inliers.size(), kLanes));
  }
  const int rows = first_rows.back();

  const auto evaluate = [&](const double* parameters, double* residuals, double* jacobian) {
    ParallelFor(samples_.size(), threads_, [&](std::size_t pair) {
      const Correspondences rays = RaysOf(pair, camera_at(parameters));
      const Pose pose = Refit(poses_[pair], rays, scale_);
      const PoseChart chart(pose);
      const int own_rows = first_rows[pair + 1] - first_rows[pair];
      Eigen::Matrix<double, Eigen::Dynamic, PoseChart::kParameters> by_pose(own_rows, PoseChart::kParameters);
      const VectorXd own = Residuals(chart, rays, scale_, by_pose.data());
      std::ranges::copy(own, residuals + first_rows[pair]);
      if (jacobian == nullptr) return;

      poses_[pair] = pose;  // Jacobians are asked for only where the solver has moved.
      const auto normal = (by_pose.transpose() * by_pose).eval().ldlt();
      for (int i = 0; i < count; ++i) {
        std::array<double, 2> moved{parameters[0], parameters[1]};
        moved.at(i) += kStep;
        const VectorXd slope =
            (Residuals(chart, RaysOf(pair, camera_at(moved.data())), scale_, nullptr) - own) / kStep;
        // What a change of pose cannot absorb. A point that has just left the lens has no slope.
        const VectorXd smooth = (own.array() == scale_ || (own + kStep * slope).array() > 0.9999 * scale_).select(0, slope);
        Eigen::Map<MatrixXd>(jacobian, rows, count).col(i).segment(first_rows[pair], own_rows) =
            smooth - by_pose * normal.solve(by_pose.transpose() * smooth);
      }
    });
  };
  if (count > 0) {
    MoveTo(camera_at(Minimize({rows, count, 12, 2e-5 * scale_ * scale_}, evaluate).data()));
  }
}

}  // namespace tiepoint
