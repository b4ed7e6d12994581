// An edge outside the spanning forest closes a cycle with the L tree edges between its images. It
// is contradicted if its rotation differs from R_j R_i^T by more than
//
//   tolerance + drift * sqrt(L - 2).

#include "multiview/contradictions.h"

#include <cmath>
#include <numbers>

namespace tiepoint {
namespace {

// Each edge of a path beyond the two of a triangle adds this error, as a step of a random walk.
constexpr double kRotationDriftPerEdgeRadians = std::numbers::pi / 180;

}  // namespace

std::vector<RotationContradiction> FindRotationContradictions(const ViewGraph& graph,
                                                              const GlobalRotations& rotations) {
  const SpanningForest& forest = rotations.forest;
  std::vector<RotationContradiction> found;
  for (std::size_t e = 0; e < graph.edges.size(); ++e) {
    const ViewEdge& edge = graph.edges[e];
    const Eigen::Quaterniond expected = rotations.ExpectedRotation(edge);
    const double error = expected.angularDistance(edge.rotation);
    const bool in_tree =
        forest.nodes[edge.first].parent_edge == e || forest.nodes[edge.second].parent_edge == e;
    if (error <= kRotationToleranceRadians || in_tree) continue;
    int path_length = 0;
    forest.ForEachEdgeOnPath(edge.first, edge.second,
                             [&](std::size_t /*child*/) { ++path_length; });
    const double tolerance =
        kRotationToleranceRadians + kRotationDriftPerEdgeRadians * std::sqrt(path_length - 2.0);
    if (error > tolerance) found.push_back({e, expected, tolerance});
  }
  return found;
}

}  // namespace tiepoint
