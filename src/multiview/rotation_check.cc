// Photos along a corridor or a street all show its far end, and each two of them form a narrow pair
// from it. Those pairs share their features and so their errors, and together they can outvote the
// few wide pairs that know better. So where a wide pair is contradicted, the rotations are averaged
// again without the narrow pairs around it. The second result wins if it contradicts fewer inliers
// of wide pairs.

#include "multiview/rotation_check.h"

#include <algorithm>
#include <numeric>

#include "base/disjoint_sets.h"
#include "base/even_sample.h"
#include "base/openmp_for.h"
#include "geometry/cameras/lens.h"
#include "geometry/cameras/long_lens.h"
#include "multiview/rotation_averaging.h"

namespace tiepoint {
namespace {

// The other inliers of a narrow pair may lie anywhere, since a few are false.
constexpr double kMinShareOfInliersInNarrowCone = 0.9;
constexpr std::size_t kInliersSampledForCone = 50;

bool LieInNarrowCone(const View& view, std::span<const Match> inliers,
                     decltype(&Match::first) side) {
  const Lens lens(*view.camera);
  std::vector<Eigen::Vector3d> bearings;
  for (const Match match : EvenSample(inliers, kInliersSampledForCone)) {
    const Keypoint& keypoint = view.keypoints[match.*side];
    bearings.push_back(lens.Unproject({keypoint.x, keypoint.y}).ray);
  }
  const Eigen::Vector3d axis =
      std::accumulate(bearings.begin(), bearings.end(), Eigen::Vector3d(0, 0, 0)).normalized();
  const double min_cosine = std::cos(std::atan(0.5 / kMinFocalPerSideOfLongLens));
  const auto is_inside = [&](const Eigen::Vector3d& ray) { return ray.dot(axis) > min_cosine; };
  return std::ranges::count_if(bearings, is_inside) >=
         kMinShareOfInliersInNarrowCone * bearings.size();
}

// Remembers which edges are narrow. An edge that has not been measured passes for wide.
class NarrowEdges {
 public:
  NarrowEdges(std::size_t edge_count, const std::function<bool(std::size_t)>& is_narrow,
              int threads)
      : is_narrow_(is_narrow), threads_(threads), results_(edge_count) {}

  void Measure(std::span<const std::size_t> edges) {
    OpenMpParallelFor(edges.size(), threads_, [&](std::size_t i) {
      if (!results_[edges[i]]) results_[edges[i]] = is_narrow_(edges[i]);
    });
  }

  bool Contains(std::size_t edge) const { return results_[edge].value_or(false); }

 private:
  const std::function<bool(std::size_t)>& is_narrow_;
  int threads_;
  std::vector<std::optional<bool>> results_;
};

std::vector<std::size_t> ContradictedWideEdges(const RotationCheck& check, NarrowEdges& narrow) {
  std::vector<std::size_t> edges(check.contradictions.size());
  std::ranges::transform(check.contradictions, edges.begin(), &RotationContradiction::edge_index);
  narrow.Measure(edges);
  std::erase_if(edges, [&](std::size_t edge) { return narrow.Contains(edge); });
  return edges;
}

// Returns the edges that share an image with any of the given ones.
std::vector<std::size_t> EdgesNextTo(const ViewGraph& graph, std::span<const std::size_t> edges) {
  std::vector<bool> is_end(graph.image_count);
  for (const std::size_t e : edges)
    is_end[graph.edges[e].first] = is_end[graph.edges[e].second] = true;
  std::vector<std::size_t> next;
  for (std::size_t e = 0; e < graph.edges.size(); ++e) {
    if (is_end[graph.edges[e].first] || is_end[graph.edges[e].second]) next.push_back(e);
  }
  return next;
}

// A narrow edge takes part only if no wide edges connect its images. Returns nothing if every edge
// would take part.
std::optional<GlobalRotations> AverageWideEdges(const ViewGraph& graph, const NarrowEdges& narrow) {
  DisjointSets parts(graph.image_count);
  for (std::size_t e = 0; e < graph.edges.size(); ++e) {
    if (!narrow.Contains(e)) parts.Join(graph.edges[e].first, graph.edges[e].second);
  }
  ViewGraph voters{.image_count = graph.image_count, .edges = {}};
  std::vector<std::size_t> edge_of_voter;
  for (std::size_t e = 0; e < graph.edges.size(); ++e) {
    const ViewEdge& edge = graph.edges[e];
    if (narrow.Contains(e) && parts.Root(edge.first) == parts.Root(edge.second)) continue;
    voters.edges.push_back(edge);
    edge_of_voter.push_back(e);
  }
  if (voters.edges.size() == graph.edges.size()) return std::nullopt;
  GlobalRotations rotations = AverageRotations(voters);
  for (SpanningForest::Node& node : rotations.forest.nodes) {
    if (node.parent_edge != SpanningForest::kNoParent)
      node.parent_edge = edge_of_voter[node.parent_edge];
  }
  return rotations;
}

RotationCheck CheckAgainst(const ViewGraph& graph, GlobalRotations rotations) {
  std::vector<RotationContradiction> contradictions = FindRotationContradictions(graph, rotations);
  return {std::move(rotations), std::move(contradictions)};
}

std::size_t CountInliersOfEdges(const ViewGraph& graph, std::span<const std::size_t> edges) {
  std::size_t inliers = 0;
  for (const std::size_t e : edges) inliers += graph.edges[e].inliers;
  return inliers;
}

}  // namespace

bool IsNarrowPair(const View& first, const View& second, std::span<const Match> inliers) {
  return LieInNarrowCone(first, inliers, &Match::first) &&
         LieInNarrowCone(second, inliers, &Match::second);
}

RotationCheck CheckRotations(const ViewGraph& graph,
                             const std::function<bool(std::size_t)>& is_narrow, int threads) {
  RotationCheck first = CheckAgainst(graph, AverageRotations(graph));
  NarrowEdges narrow(graph.edges.size(), is_narrow, threads);
  const std::vector<std::size_t> outvoted = ContradictedWideEdges(first, narrow);
  if (outvoted.empty()) return first;
  narrow.Measure(EdgesNextTo(graph, EdgesNextTo(graph, outvoted)));
  std::optional<GlobalRotations> rotations = AverageWideEdges(graph, narrow);
  if (!rotations) return first;
  RotationCheck second = CheckAgainst(graph, std::move(*rotations));
  const bool is_better = CountInliersOfEdges(graph, ContradictedWideEdges(second, narrow)) <
                         CountInliersOfEdges(graph, outvoted);
  return std::move(is_better ? second : first);
}

}  // namespace tiepoint
