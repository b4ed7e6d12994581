#include "pipeline/pairs/view_graph_stage.h"

#include <algorithm>
#include <map>

#include "geometry/cameras/long_lens.h"
#include "geometry/verification/stored_geometry.h"
#include "multiview/refuted_rotations.h"
#include "pipeline/pairs/pair_task.h"
#include "pipeline/pairs/pose_check_stage.h"
#include "store/oriented_pairs.h"

namespace tiepoint {
namespace {

// With a guessed focal length, a pair's rotation is no evidence. Nor is it between two long lenses.
bool IsRotationEvidence(const Camera& first, const Camera& second) {
  return first.focal_known && second.focal_known && !(IsLongLens(first) && IsLongLens(second));
}

// The view graph of some pairs, with the pair behind each of its edges.
struct ViewGraphWithPairs {
  ViewGraph views;
  std::vector<ContentOrderedPair> pair_of_edge;
};

ViewGraphWithPairs BuildViewGraph(std::span<const ContentOrderedPair> pairs, Store& store) {
  const Catalog& catalog = store.catalog();
  const auto is_evidence = [&](const ContentOrderedPair& pair) {
    return IsRotationEvidence(catalog.CameraOf(pair.first), catalog.CameraOf(pair.second));
  };
  if (std::ranges::none_of(pairs, is_evidence)) return {};
  const std::map<ImagePair, RelativePose> poses = store.VerifiedPoses();
  std::map<ImageId, std::size_t> indices;
  const auto index_of = [&](ImageId id) {
    return indices.emplace(id, indices.size()).first->second;
  };
  ViewGraphWithPairs graph;
  for (const ContentOrderedPair& pair : pairs) {
    if (!is_evidence(pair)) continue;
    const auto pose = poses.find(pair.InStoredOrder());
    if (pose == poses.end()) continue;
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
  FeatureCache& features = store.features();
  const auto inspect = [&](std::size_t edge, const InlierTest& test) {
    const ContentOrderedPair& pair = graph.pair_of_edge[edge];
    return test(*features.ViewOf(pair.first), *features.ViewOf(pair.second),
                store.VerifiedGeometryOf(pair.first, pair.second).inliers);
  };
  const RefutedRotations refuted =
      FindRefutedRotations(graph.views, inspect, options, runtime.threads());
  std::set<ImagePair> contradicted;
  for (const std::size_t edge : refuted.edges)
    contradicted.insert(graph.pair_of_edge[edge].InStoredOrder());
  return contradicted;
}

// The verdict on each pair so far. Every check sees only the pairs that the earlier ones left.
class PairVerdicts {
 public:
  explicit PairVerdicts(const ViewGraphInputs& inputs)
      : inputs_(inputs), verdicts_(inputs.pairs.size(), PairVerdict::kAccepted) {}

  // Gives the verdict to all of the pairs but those that the user keeps.
  void Give(PairVerdict verdict, const std::set<ImagePair>& pairs) {
    for (const auto& [pair, index] : inputs_.indices_in_stored_order) {
      if (pairs.contains(pair) && !inputs_.kept.contains(pair)) verdicts_[index] = verdict;
    }
  }

  // These two return the pairs that no check has rejected.
  std::vector<ContentOrderedPair> RemainingPairsInInputOrder() const {
    std::vector<ContentOrderedPair> remaining;
    for (std::size_t index = 0; index < verdicts_.size(); ++index) {
      if (Remains(index)) remaining.push_back(inputs_.pairs[index]);
    }
    return remaining;
  }
  std::vector<ImagePair> RemainingPairsInStoredOrder() const {
    std::vector<ImagePair> remaining;
    for (const auto& [pair, index] : inputs_.indices_in_stored_order) {
      if (Remains(index)) remaining.push_back(pair);
    }
    return remaining;
  }

  // Stores the verdicts that have changed, and returns how many those are.
  std::size_t StoreChanges(Store& store) const {
    std::size_t changed = 0;
    for (const auto& [pair, index] : inputs_.indices_in_stored_order) {
      if (verdicts_[index] == inputs_.records[index]->Verdict()) continue;
      store.SetVerdict(pair, verdicts_[index]);
      ++changed;
    }
    return changed;
  }

 private:
  bool Remains(std::size_t index) const {
    return verdicts_[index] == PairVerdict::kAccepted || verdicts_[index] == PairVerdict::kDisputed;
  }

  const ViewGraphInputs& inputs_;
  std::vector<PairVerdict> verdicts_;
};

// The pairs that the user keeps are beyond doubt, and so are those that known poses have passed.
void JudgeLookAlikes(const ViewGraphInputs& inputs, bool are_poses_sound, PairVerdicts& verdicts,
                     Store& store, Runtime& runtime) {
  const std::vector<ImagePair> pairs = verdicts.RemainingPairsInStoredOrder();
  const KnownPosesByImage& poses = store.catalog().known_poses;
  std::set<ImagePair> certain = inputs.kept;
  for (const ImagePair pair : pairs) {
    if (are_poses_sound && poses.contains(pair.first) && poses.contains(pair.second))
      certain.insert(pair);
  }
  const LookAlikePairs found =
      CheckPairsForLookAlikes(inputs.images, pairs, certain, store, runtime);
  verdicts.Give(PairVerdict::kLookAlike, found.rejected);
  verdicts.Give(PairVerdict::kDisputed, found.disputed);
}

}  // namespace

ViewGraphInputs::ViewGraphInputs(Store& store, const std::set<ImagePair>& stale, bool enabled,
                                 const VerifyOptions& verify_options)
    : is_enabled(enabled), options(verify_options) {
  const Catalog& catalog = store.catalog();
  struct Entry {
    ContentOrderedPair pair;
    const PairRecord* record;
    std::size_t stored_position;
  };
  std::vector<Entry> entries;
  std::vector<ImagePair> stored;
  for (const auto& [pair, record] : catalog.pairs) {
    if (!record.IsVerified() || !record.geometry_provenance || stale.contains(pair) ||
        catalog.IsExcluded(pair)) {
      continue;
    }
    entries.push_back({store.OrderByContent(pair), &record, stored.size()});
    stored.push_back(pair);
    if (catalog.IsKept(pair)) kept.insert(pair);
  }
  const auto names_of = [&](const ContentOrderedPair& pair) {
    return std::tie(catalog.images.at(pair.first).name, catalog.images.at(pair.second).name);
  };
  std::ranges::sort(entries, [&](const Entry& a, const Entry& b) {
    if (a.pair.features_hash != b.pair.features_hash)
      return a.pair.features_hash < b.pair.features_hash;
    return names_of(a.pair) < names_of(b.pair);
  });
  indices_in_stored_order.resize(entries.size());
  for (const auto& [pair, record, position] : entries) {
    indices_in_stored_order[position] = {stored[position], pairs.size()};
    pairs.push_back(pair);
    records.push_back(record);
  }
  if (enabled) images = ImagesWithPlaces(stored, store);
}

// The options count through each pair's recipe for verification.
Hash ViewGraphInputs::Digest(const Catalog& catalog) const {
  Hash digest = HashOf(is_enabled, kViewGraphRevision, images.hash);
  if (!catalog.known_poses.empty())
    digest = HashOf(digest, HashOfKnownPoses(catalog.known_poses), known_pose_use);
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    const ContentOrderedPair& pair = pairs[i];
    const PairRecord& record = *records[i];
    const Provenance verified = record.geometry_provenance.value_or(Provenance());
    digest = HashOf(digest, pair.first, pair.second, verified.recipe, verified.inputs,
                    record.guided_provenance.value_or(Provenance()).recipe, record.counts.inliers,
                    record.Verdict(), kept.contains(pair.InStoredOrder()));
  }
  return digest;
}

ViewGraphResult CheckViewGraph(const ViewGraphInputs& inputs, Store& store, Runtime& runtime) {
  const Catalog& catalog = store.catalog();
  const Provenance stored{.inputs = catalog.view_graph_digest};
  if (JudgeResult(stored, {.inputs = inputs.Digest(catalog)}) == ResultStatus::kCurrent) return {};
  ViewGraphResult result;
  PairVerdicts verdicts(inputs);
  if (inputs.is_enabled) {
    PairsRefutedByPoses refuted =
        CheckPairsAgainstKnownPoses(inputs.pairs, inputs.known_pose_use, store, runtime);
    result.contradiction_of_poses = std::move(refuted.contradiction);
    verdicts.Give(PairVerdict::kContradicted, refuted.pairs);
    // The rotations would side with a fold that has more pairs than the truth, so they come last.
    JudgeLookAlikes(inputs, result.contradiction_of_poses.empty(), verdicts, store, runtime);
    verdicts.Give(PairVerdict::kContradicted,
                  FindContradictedPairs(verdicts.RemainingPairsInInputOrder(), inputs.options,
                                        store, runtime));
  }
  result.changed_verdicts = verdicts.StoreChanges(store);
  // Without the digest, the next job finds the contradiction again.
  if (result.contradiction_of_poses.empty()) store.PutViewGraphDigest(inputs.Digest(catalog));
  return result;
}

}  // namespace tiepoint
