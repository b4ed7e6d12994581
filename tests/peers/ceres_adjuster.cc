#include "peers/ceres_adjuster.h"

#include <ceres/ceres.h>
#include <ceres/normal_prior.h>
#include <ceres/rotation.h>

#include <algorithm>
#include <numeric>

#include "geometry/cameras/camera_model.h"

namespace tiepoint {
namespace {

// A camera's parameters are padded to one of these two sizes, so that the usual models pay for no
// derivatives that they lack.
constexpr int kFewParameters = 4;
constexpr int kManyParameters = 12;
constexpr std::size_t kMaxImagesForDenseSchur = 200;

// A pose is a rotation vector followed by the centre.
using PoseBlock = std::array<double, 6>;
using CameraBlock = std::array<double, kManyParameters>;

// Where a model keeps each term, or -1 if it lacks it.
struct ModelTerms {
  explicit ModelTerms(const CameraModelInfo& info)
      : projection(info.projection),
        cx(info.IndexOf("cx")),
        omega(info.IndexOf("omega")),
        k{info.IndexOf("k1"), info.IndexOf("k2"), info.IndexOf("k3"), info.IndexOf("k4")},
        d{info.IndexOf("d1"), info.IndexOf("d2"), info.IndexOf("d3")},
        p1(info.IndexOf("p1")),
        sx1(info.IndexOf("sx1")) {}

  Projection projection;
  int cx;
  int omega;
  std::array<int, 4> k;
  std::array<int, 3> d;
  int p1;
  int sx1;
};

template <class T>
T RadialPolynomial(std::span<const int> terms, const T* params, const T& squared_radius) {
  T sum(1);
  T power(1);
  for (const int term : terms) {
    if (term < 0) break;
    power *= squared_radius;
    sum += params[term] * power;
  }
  return sum;
}

struct ReprojectionCost {
  template <class T>
  bool operator()(const T* pose, const T* point, const T* params, T* residual) const {
    const std::array<T, 3> offset{point[0] - pose[3], point[1] - pose[4], point[2] - pose[5]};
    std::array<T, 3> ray;
    ceres::AngleAxisRotatePoint(pose, offset.data(), ray.data());
    T scale = 1.0 / ray[2];
    if (terms->projection != Projection::kPerspective) {
      const T off_axis = ceres::hypot(ray[0], ray[1]);
      scale = terms->projection == Projection::kEquidistant
                  ? ceres::atan2(off_axis, ray[2]) / off_axis
                  : ceres::atan2(2.0 * ceres::tan(params[terms->omega] / 2.0) * off_axis, ray[2]) /
                        (params[terms->omega] * off_axis);
    }
    const T u = scale * ray[0];
    const T v = scale * ray[1];
    const T r2 = u * u + v * v;
    T radial = RadialPolynomial(terms->k, params, r2);
    if (terms->d[0] >= 0) radial /= RadialPolynomial(terms->d, params, r2);
    T x = radial * u;
    T y = radial * v;
    if (terms->p1 >= 0) {
      x += 2.0 * params[terms->p1] * u * v + params[terms->p1 + 1] * (r2 + 2.0 * u * u);
      y += 2.0 * params[terms->p1 + 1] * u * v + params[terms->p1] * (r2 + 2.0 * v * v);
    }
    if (terms->sx1 >= 0) {
      x += params[terms->sx1] * r2;
      y += params[terms->sx1 + 1] * r2;
    }
    const double weight = measurement.weight;
    residual[0] = weight * (params[0] * x + params[terms->cx] - double{measurement.x});
    residual[1] =
        weight * (params[terms->cx - 1] * y + params[terms->cx + 1] - double{measurement.y});
    return true;
  }

  const ModelTerms* terms;
  Measurement measurement;
};

int BlockSizeOf(const Camera& camera) {
  return std::ssize(camera.params) <= kFewParameters ? kFewParameters : kManyParameters;
}

ceres::CostFunction* NewCostFunction(const Camera& camera, const ReprojectionCost& cost) {
  auto* copy = new ReprojectionCost(cost);
  if (BlockSizeOf(camera) == kFewParameters)
    return new ceres::AutoDiffCostFunction<ReprojectionCost, 2, 6, 3, kFewParameters>(copy);
  return new ceres::AutoDiffCostFunction<ReprojectionCost, 2, 6, 3, kManyParameters>(copy);
}

void ConstrainCamera(const BundleCamera& camera, double* block, ceres::Problem& problem) {
  if (camera.free_intrinsics.empty()) return problem.SetParameterBlockConstant(block);
  const int size = BlockSizeOf(camera.camera);
  std::vector<int> held(size);
  std::iota(held.begin(), held.end(), 0);
  ceres::Matrix weights = ceres::Matrix::Zero(size, size);
  ceres::Vector priors = ceres::Vector::Zero(size);
  for (const FreeIntrinsic& intrinsic : camera.free_intrinsics) {
    std::erase(held, intrinsic.index);
    weights(intrinsic.index, intrinsic.index) = 1 / intrinsic.sigma;
    priors[intrinsic.index] = intrinsic.prior;
  }
  problem.AddResidualBlock(new ceres::NormalPrior(weights, priors), nullptr, block);
  problem.SetManifold(block, new ceres::SubsetManifold(size, held));
}

ceres::Solver::Options SolverOptionsFor(const Bundle& bundle, const AdjustmentOptions& options) {
  ceres::Solver::Options solver;
  solver.linear_solver_type =
      bundle.images.size() <= kMaxImagesForDenseSchur ? ceres::DENSE_SCHUR : ceres::SPARSE_SCHUR;
  solver.max_num_iterations = options.max_iterations;
  solver.function_tolerance = options.function_tolerance;
  solver.parameter_tolerance = 0;
  solver.num_threads = options.threads;
  solver.logging_type = ceres::SILENT;
  return solver;
}

}  // namespace

AdjustmentSummary AdjustBundleWithCeres(Bundle& bundle, const AdjustmentOptions& options) {
  std::vector<ModelTerms> terms;
  std::vector<CameraBlock> cameras(bundle.cameras.size());
  for (std::size_t i = 0; i < cameras.size(); ++i) {
    terms.emplace_back(InfoOf(bundle.cameras[i].camera.model));
    std::ranges::copy(bundle.cameras[i].camera.params, cameras[i].begin());
  }
  std::vector<PoseBlock> poses(bundle.images.size());
  for (std::size_t i = 0; i < poses.size(); ++i) {
    ceres::RotationMatrixToAngleAxis(bundle.images[i].pose.rotation.data(), poses[i].data());
    std::ranges::copy(bundle.images[i].pose.centre, poses[i].begin() + 3);
  }
  ceres::CauchyLoss loss(options.loss_scale);
  ceres::Problem::Options ownership;
  ownership.loss_function_ownership = ceres::DO_NOT_TAKE_OWNERSHIP;
  ceres::Problem problem(ownership);
  for (std::size_t point = 0; point < bundle.points.size(); ++point) {
    for (const Measurement& measurement : bundle.points.tracks[point]) {
      const std::uint32_t camera = bundle.images[measurement.image].camera;
      problem.AddResidualBlock(
          NewCostFunction(bundle.cameras[camera].camera, {&terms[camera], measurement}), &loss,
          poses[measurement.image].data(), bundle.points.positions[point].data(),
          cameras[camera].data());
    }
  }
  for (std::size_t i = 0; i < cameras.size(); ++i) {
    if (problem.HasParameterBlock(cameras[i].data()))
      ConstrainCamera(bundle.cameras[i], cameras[i].data(), problem);
  }
  for (std::size_t i = 0; i < poses.size(); ++i) {
    if (!problem.HasParameterBlock(poses[i].data())) continue;
    if (bundle.images[i].freedom == PoseFreedom::kFixed)
      problem.SetParameterBlockConstant(poses[i].data());
    if (bundle.images[i].freedom == PoseFreedom::kRotationOnly)
      problem.SetManifold(poses[i].data(), new ceres::SubsetManifold(6, {3, 4, 5}));
  }
  ceres::Solver::Summary summary;
  ceres::Solve(SolverOptionsFor(bundle, options), &problem, &summary);

  for (std::size_t i = 0; i < cameras.size(); ++i) {
    std::vector<double>& params = bundle.cameras[i].camera.params;
    std::copy_n(cameras[i].begin(), params.size(), params.begin());
  }
  for (std::size_t i = 0; i < poses.size(); ++i) {
    ceres::AngleAxisToRotationMatrix(poses[i].data(), bundle.images[i].pose.rotation.data());
    bundle.images[i].pose.centre = Eigen::Vector3d(&poses[i][3]);
  }
  return {summary.initial_cost, summary.final_cost,
          static_cast<int>(summary.iterations.size()) - 1};
}

}  // namespace tiepoint
