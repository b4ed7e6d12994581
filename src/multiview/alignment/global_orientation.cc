#include "multiview/alignment/global_orientation.h"

#include "base/disjoint_sets.h"
#include "geometry/verification/stored_geometry.h"
#include "multiview/contradictions.h"
#include "multiview/refuted_rotations.h"
#include "multiview/rotation_refinement.h"

namespace tiepoint {
namespace {

constexpr std::size_t kInliersForExpectedRotation = 200;

}  // namespace

GlobalOrientation OrientImages(const Scene& scene, std::span<const ScenePair> pairs, int threads) {
  GlobalOrientation result{.camera_from_world = {scene.images.size(), std::nullopt},
                           .is_pair_consistent = std::vector<std::uint8_t>(pairs.size())};
  ViewGraph graph{.image_count = scene.images.size(), .edges = {}};
  std::vector<std::size_t> pair_of_edge;
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    const auto& [matches, pose, is_kept] = pairs[i];
    if (!pose) continue;
    graph.edges.push_back({matches.first, matches.second, RotationOf(*pose),
                           std::max(1, static_cast<int>(matches.unguided_count))});
    pair_of_edge.push_back(i);
    result.is_pair_consistent[i] = 1;
  }
  const auto inspect = [&](std::size_t edge, const InlierTest& test) {
    const MatchedPair& pair = pairs[pair_of_edge[edge]].matches;
    return test(scene.ViewOf(pair.first), scene.ViewOf(pair.second),
                SampleUnguidedInliers(pair, kInliersForExpectedRotation));
  };
  RefutedRotations refuted = FindRefutedRotations(graph, inspect, VerifyOptions(), threads);
  for (const std::size_t edge : refuted.edges) {
    if (!pairs[pair_of_edge[edge]].is_kept) result.is_pair_consistent[pair_of_edge[edge]] = 0;
  }

  GlobalRotations& rotations = refuted.check.rotations;
  for (const RotationContradiction& suspect : refuted.check.contradictions)
    graph.edges[suspect.edge_index].inliers = 0;
  std::erase_if(graph.edges, [](const ViewEdge& edge) { return edge.inliers == 0; });
  RefineRotations(graph, rotations.camera_from_world, threads);
  DisjointSets connected(graph.image_count);
  for (const ViewEdge& edge : graph.edges) connected.Join(edge.first, edge.second);
  const std::vector<std::vector<std::size_t>> groups = connected.Sets();
  for (const std::size_t image : groups.front())
    result.camera_from_world[image] = rotations.camera_from_world[image].normalized().matrix();
  return result;
}

}  // namespace tiepoint
