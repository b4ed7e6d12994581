#include "peers/ceres_adjuster.h"

#include <ceres/ceres.h>
#include <ceres/normal_prior.h>
#include <ceres/rotation.h>

#include <algorithm>
#include <numbers>
#include <numeric>

#include "geometry/cameras/camera_model.h"

namespace tiepoint {
namespace {

// A camera's parameters are padded to one of these two sizes, so that the usual models pay for no
// derivatives that they lack.
constexpr int kFewParameters = 4;
constexpr int kManyParameters = 16;
constexpr std::size_t kMaxImagesForDenseSchur = 200;

// Keeps the parameters of a block that have the indices `held` constant.
void HoldParameters(const std::vector<int>& held, double* block, ceres::Problem& problem) {
  const int size = problem.ParameterBlockSize(block);
#if CERES_VERSION_MAJOR == 2 && CERES_VERSION_MINOR == 0
  problem.SetParameterization(block, new ceres::SubsetParameterization(size, held));
#else
  problem.SetManifold(block, new ceres::SubsetManifold(size, held));
#endif
}

// A pose is a rotation vector followed by the centre.
using PoseBlock = std::array<double, 6>;
using CameraBlock = std::array<double, kManyParameters>;

// Where a model keeps each term, or -1 if it lacks it.
struct ModelTerms {
  explicit ModelTerms(const CameraModelInfo& info)
      : projection(info.projection),
        cx(info.IndexOf("cx")),
        k{info.IndexOf("k1"), info.IndexOf("k2"), info.IndexOf("k3"),
          info.IndexOf("k4"), info.IndexOf("k5"), info.IndexOf("k6")},
        d{info.IndexOf("d1"), info.IndexOf("d2"), info.IndexOf("d3")},
        p{info.IndexOf("p1"), info.IndexOf("p2")},
        prism{info.IndexOf("sx1"), info.IndexOf("sy1"), info.IndexOf("sx2"), info.IndexOf("sy2")} {}

  Projection projection;
  int cx;
  std::array<int, 6> k;
  std::array<int, 3> d;
  std::array<int, 2> p;
  std::array<int, 4> prism;
};

// Returns the factor that takes a ray's x and y to its normalised point. The projection's own
// parameters begin at `shape`.
template <class T>
T NormalizingFactor(Projection projection, const std::array<T, 3>& ray, const T* shape) {
  if (projection == Projection::kPerspective) return 1.0 / ray[2];
  const T r = ceres::hypot(ray[0], ray[1]);
  const T& z = ray[2];
  if (projection == Projection::kEquidistant) return ceres::atan2(r, z) / r;
  if (projection == Projection::kFieldOfView)
    return ceres::atan2(2.0 * ceres::tan(shape[0] / 2.0) * r, z) / (shape[0] * r);
  if (projection == Projection::kDivision)
    return 2.0 / (z + ceres::sqrt(z * z - 4.0 * shape[0] * r * r));
  return 1.0 / (shape[0] * ceres::sqrt(shape[1] * r * r + z * z) + (1.0 - shape[0]) * z);
}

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
    const auto [x, y] = terms->projection == Projection::kEquirectangular
                            ? SphericalPixel(ray, params)
                            : PlanarPixel(ray, params);
    residual[0] = double{measurement.weight} * (x - double{measurement.x});
    residual[1] = double{measurement.weight} * (y - double{measurement.y});
    return true;
  }

  // Of the pixels that are whole turns apart, this gives the one nearest to the measurement.
  template <class T>
  std::array<T, 2> SphericalPixel(const std::array<T, 3>& ray, const T* size) const {
    using std::numbers::pi;
    T x = size[0] * (0.5 + ceres::atan2(ray[0], ray[2]) / (2 * pi));
    x -= size[0] * ceres::floor((x - double{measurement.x}) / size[0] + 0.5);
    return {x, size[1] * (0.5 + ceres::atan2(ray[1], ceres::hypot(ray[0], ray[2])) / pi)};
  }

  template <class T>
  std::array<T, 2> PlanarPixel(const std::array<T, 3>& ray, const T* params) const {
    const T scale = NormalizingFactor(terms->projection, ray, params + terms->cx + 2);
    T u = scale * ray[0];
    T v = scale * ray[1];
    T r2 = u * u + v * v;
    T radial = RadialPolynomial(terms->k, params, r2);
    if (terms->d[0] >= 0) radial /= RadialPolynomial(terms->d, params, r2);
    T x = radial * u;
    T y = radial * v;
    // The model with four prism terms takes its other terms at the radially distorted point.
    if (terms->prism[2] >= 0) {
      u = x;
      v = y;
      r2 = u * u + v * v;
      x += params[terms->prism[2]] * r2 * r2;
      y += params[terms->prism[3]] * r2 * r2;
    }
    if (terms->p[0] >= 0) {
      x += 2.0 * params[terms->p[0]] * u * v + params[terms->p[1]] * (r2 + 2.0 * u * u);
      y += 2.0 * params[terms->p[1]] * u * v + params[terms->p[0]] * (r2 + 2.0 * v * v);
    }
    if (terms->prism[0] >= 0) {
      x += params[terms->prism[0]] * r2;
      y += params[terms->prism[1]] * r2;
    }
    return {params[0] * x + params[terms->cx], params[terms->cx - 1] * y + params[terms->cx + 1]};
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
  HoldParameters(held, block, problem);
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
      HoldParameters({3, 4, 5}, poses[i].data(), problem);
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
