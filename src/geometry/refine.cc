#include "geometry/refine.h"

#include "geometry/charts.h"

namespace tiepoint {
namespace {

template <class Chart>
auto RefineOver(const Chart& chart, const Correspondences& matches, Effort effort) {
  const LeastSquares problem{ResidualCount(Chart::kKind, matches), Chart::kParameters,
                             effort.iterations, 1e-5 * effort.scale * effort.scale};
  const auto evaluate = [&](const double* parameters, double* residuals, double* jacobian) {
    EvaluateChart(chart, parameters, matches, effort.scale, residuals, jacobian);
  };
  return chart.At(Minimize(problem, evaluate).data());
}

}  // namespace

Pose Refine(const Pose& start, const Correspondences& matches, Effort effort) {
  return RefineOver(PoseChart(start), matches, effort);
}

Fundamental Refine(const Fundamental& start, const Correspondences& matches, Effort effort) {
  return RefineOver(FundamentalChart(start), matches, effort);
}

Homography Refine(const Homography& start, const Correspondences& matches, Effort effort) {
  return RefineOver(HomographyChart(start), matches, effort);
}

Turn Refine(const Turn& start, const Correspondences& matches, Effort effort, bool free_zoom) {
  return free_zoom ? RefineOver(TurnChart<true>(start), matches, effort)
                   : RefineOver(TurnChart<false>(start), matches, effort);
}

}  // namespace tiepoint
