#include "pipeline/pairs/view_graph_stage.h"

#include <algorithm>
#include <mutex>

#include "geometry/verification/stored_geometry.h"
#include "multiview/expected_rotation.h"
#include "multiview/rotation_averaging.h"
#include "pipeline/pairs/pair_task.h"
#include "pipeline/pairs/pose_check_stage.h"
#include "store/oriented_pairs.h"

namespace tiepoint {
namespace {

// The view graph of some pairs, with the pair behind each of its edges.
struct ViewGraphWithPairs {
  ViewGraph views;
  std::vector<ContentOrderedPair> pair_of_edge;
};

ViewGraphWithPairs BuildViewGraph(std::span<const ContentOrderedPair> pairs, Store& store) {
  const Catalog& catalog = store.catalog();
  const std::map<ImagePair, RelativePose> poses = store.Read(&ReadVerifiedPoses);
  std::map<ImageId, std::size_t> indices;
  const auto index_of = [&](ImageId id) {
    return indices.emplace(id, indices.size()).first->second;
  };
  ViewGraphWithPairs graph;
  for (const ContentOrderedPair& pair : pairs) {
    const auto pose = poses.find(pair.InStoredOrder());
    // With a guessed focal length, a rotation is no evidence.
    if (pose == poses.end() || !catalog.CameraOf(pair.first).focal_known ||
        !catalog.CameraOf(pair.second).focal_known) {
      continue;
    }
    // An edge counts its inliers before guided matching, which adds most to the pairs that least
    // deserve it.
    graph.views.edges.push_back(
        {index_of(pair.first), index_of(pair.second),
         RotationOf(ReversedIfIdsDescend(pose->second, pair.first, pair.second)),
         catalog.pairs.at(pair.InStoredOrder()).counts.inliers});
    graph.pair_of_edge.push_back(pair);
  }
  graph.views.image_count = indices.size();
  return graph;
}

// Returns the pairs whose rotation disagrees with the graph's, and whose inliers fit no pose with
// the rotation that the graph expects.
std::set<ImagePair> FindContradictedPairs(std::span<const ContentOrderedPair> pairs,
                                          const VerifyOptions& options, Store& store,
                                          Runtime& runtime) {
  const ViewGraphWithPairs graph = BuildViewGraph(pairs, store);
  const std::vector<RotationContradiction> suspects =
      FindRotationContradictions(graph.views, AverageRotations(graph.views));
  const auto view_of = [&](ImageId id) {
    return store.features().ViewOf(ViewInputsOf(store.catalog(), id));
  };
  std::mutex mutex;
  std::set<ImagePair> contradicted;
  ParallelFor(suspects.size(), runtime.threads(), [&](std::size_t i) {
    const ContentOrderedPair& pair = graph.pair_of_edge[suspects[i].edge_index];
    const Matches inliers = store.VerifiedGeometryOf(pair.first, pair.second).inliers;
    if (FitsExpectedRotation(*view_of(pair.first), *view_of(pair.second), inliers, suspects[i],
                             options)) {
      return;
    }
    const std::lock_guard lock(mutex);
    contradicted.insert(pair.InStoredOrder());
  });
  return contradicted;
}

}  // namespace

ViewGraphInputs::ViewGraphInputs(Store& store, const std::set<ImagePair>& stale, bool enabled,
                                 const VerifyOptions& verify_options)
    : is_enabled(enabled), options(verify_options) {
  const Catalog& catalog = store.catalog();
  for (const auto& [pair, record] : catalog.pairs) {
    if (record.IsVerified() && record.geometry_provenance && !stale.contains(pair))
      pairs.push_back(OrderByContent(store, pair));
  }
  std::ranges::sort(pairs, {}, [&](const ContentOrderedPair& pair) {
    return std::tie(pair.features_hash, catalog.images.at(pair.first).name,
                    catalog.images.at(pair.second).name);
  });
}

// The options count through each pair's recipe for verification.
Hash ViewGraphInputs::Digest(const Catalog& catalog) const {
  Hash digest = HashOf(is_enabled, kViewGraphRevision);
  if (!catalog.known_poses.empty())
    digest = HashOf(digest, HashOfKnownPoses(catalog.known_poses), known_pose_use);
  for (const ContentOrderedPair& pair : pairs) {
    const PairRecord& record = catalog.pairs.at(pair.InStoredOrder());
    const Provenance verified = record.geometry_provenance.value_or(Provenance());
    digest = HashOf(digest, pair.first, pair.second, verified.recipe, verified.inputs,
                    record.guided_provenance.value_or(Provenance()).recipe, record.counts.inliers,
                    record.ContradictsViewGraph());
  }
  return digest;
}

ViewGraphResult CheckViewGraph(const ViewGraphInputs& inputs, Store& store, Runtime& runtime) {
  const Catalog& catalog = store.catalog();
  const Provenance stored{.inputs = store.Read(&ReadViewGraphDigest).value_or(0)};
  if (JudgeResult(stored, {.inputs = inputs.Digest(catalog)}) == ResultStatus::kCurrent) return {};
  ViewGraphResult result;
  std::set<ImagePair> contradicted;
  if (inputs.is_enabled) {
    PairsRefutedByPoses refuted =
        CheckPairsAgainstKnownPoses(inputs.pairs, inputs.known_pose_use, store, runtime);
    result.contradiction_of_poses = std::move(refuted.contradiction);
    std::vector<ContentOrderedPair> remaining = inputs.pairs;
    std::erase_if(remaining, [&](const ContentOrderedPair& pair) {
      return refuted.pairs.contains(pair.InStoredOrder());
    });
    contradicted = FindContradictedPairs(remaining, inputs.options, store, runtime);
    contradicted.merge(refuted.pairs);
  }
  for (const ContentOrderedPair& ordered : inputs.pairs) {
    const ImagePair pair = ordered.InStoredOrder();
    if (contradicted.contains(pair) == catalog.pairs.at(pair).ContradictsViewGraph()) continue;
    store.SetContradictsViewGraph(pair, contradicted.contains(pair));
    ++result.changed_verdicts;
  }
  // Without the digest, the next job finds the contradiction again.
  if (result.contradiction_of_poses.empty()) store.PutViewGraphDigest(inputs.Digest(catalog));
  return result;
}

}  // namespace tiepoint
