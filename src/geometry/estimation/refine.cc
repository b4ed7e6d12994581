#include "geometry/estimation/refine.h"

#include "base/cpu.h"
#include "geometry/estimation/manifolds.h"

namespace tiepoint {
namespace {

template <class Manifold>
auto RefineOnManifold(const Manifold& manifold, const Correspondences& matches,
                      RefineOptions options) {
  const LeastSquaresProblem problem{
      .parameter_count = Manifold::kParameterCount,
      .max_iterations = options.max_iterations,
      .cost_change_tolerance =
          1e-5 * matches.size() * options.loss_scale_px * options.loss_scale_px};
  const auto evaluate = [&](const double* parameters, NormalEquations* equations) {
    return Vectorized(BestInstructionSet(), [&] {
      return EvaluateManifold(manifold, parameters, matches, options.loss_scale_px, equations);
    });
  };
  return manifold.ModelAtParameters(MinimizeLeastSquares(problem, evaluate).data());
}

}  // namespace

Pose Refine(const Pose& start, const Correspondences& matches, RefineOptions options) {
  return RefineOnManifold(PoseManifold(start), matches, options);
}

Pose Refine(const Pose& start, const Correspondences& matches, RefineOptions options,
            double max_rotation_radians) {
  return RefineOnManifold(PoseManifold(start, max_rotation_radians), matches, options);
}

Fundamental Refine(const Fundamental& start, const Correspondences& matches,
                   RefineOptions options) {
  return RefineOnManifold(FundamentalManifold(start), matches, options);
}

Homography Refine(const Homography& start, const Correspondences& matches, RefineOptions options) {
  return RefineOnManifold(HomographyManifold(start), matches, options);
}

PureRotation Refine(const PureRotation& start, const Correspondences& matches,
                    RefineOptions options, FocalScaleRange focal_scale_range) {
  return RefineOnManifold(PureRotationManifold(start, focal_scale_range), matches, options);
}

}  // namespace tiepoint
