#include "pipeline/pairs/view_graph_stage.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "geometry/cameras/long_lens.h"
#include "geometry/verification/stored_geometry.h"
#include "multiview/expected_rotation.h"
#include "multiview/rotation_averaging.h"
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
  const std::map<ImagePair, RelativePose> poses = store.Read(&ReadVerifiedPoses);
  std::map<ImageId, std::size_t> indices;
  const auto index_of = [&](ImageId id) {
    return indices.emplace(id, indices.size()).first->second;
  };
  ViewGraphWithPairs graph;
  for (const ContentOrderedPair& pair : pairs) {
    const auto pose = poses.find(pair.InStoredOrder());
    if (pose == poses.end() ||
        !IsRotationEvidence(catalog.CameraOf(pair.first), catalog.CameraOf(pair.second))) {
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

// The verdict on each pair so far. Every check sees only the pairs that the earlier ones left.
class PairVerdicts {
 public:
  explicit PairVerdicts(const ViewGraphInputs& inputs) : inputs_(inputs) {
    for (const ContentOrderedPair& pair : inputs.pairs)
      by_pair_.emplace(pair.InStoredOrder(), PairVerdict::kAccepted);
  }

  // Gives the verdict to all of the pairs but those that the user keeps.
  void Give(PairVerdict verdict, const std::set<ImagePair>& pairs) {
    for (const ImagePair pair : pairs) {
      if (!inputs_.kept.contains(pair)) by_pair_.at(pair) = verdict;
    }
  }

  // Returns the pairs that no check has rejected, in the order of the inputs.
  std::vector<ContentOrderedPair> RemainingPairs() const {
    std::vector<ContentOrderedPair> remaining = inputs_.pairs;
    std::erase_if(remaining, [&](const ContentOrderedPair& pair) {
      const PairVerdict verdict = by_pair_.at(pair.InStoredOrder());
      return verdict != PairVerdict::kAccepted && verdict != PairVerdict::kDisputed;
    });
    return remaining;
  }

  const std::map<ImagePair, PairVerdict>& by_pair() const { return by_pair_; }

 private:
  const ViewGraphInputs& inputs_;
  std::map<ImagePair, PairVerdict> by_pair_;
};

std::vector<ImagePair> InStoredOrder(std::span<const ContentOrderedPair> pairs) {
  std::vector<ImagePair> stored(pairs.size());
  std::ranges::transform(pairs, stored.begin(), &ContentOrderedPair::InStoredOrder);
  std::ranges::sort(stored);
  return stored;
}

// The pairs that the user keeps are beyond doubt, and so are those that known poses have passed.
void JudgeLookAlikes(const ViewGraphInputs& inputs, bool are_poses_sound, PairVerdicts& verdicts,
                     Store& store, Runtime& runtime) {
  const std::vector<ImagePair> pairs = InStoredOrder(verdicts.RemainingPairs());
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

// Stores the verdicts that have changed, and returns how many those are.
std::size_t StoreVerdicts(const std::map<ImagePair, PairVerdict>& verdicts, Store& store) {
  std::size_t changed = 0;
  for (const auto& [pair, verdict] : verdicts) {
    if (verdict == store.catalog().pairs.at(pair).Verdict()) continue;
    store.SetVerdict(pair, verdict);
    ++changed;
  }
  return changed;
}

}  // namespace

ViewGraphInputs::ViewGraphInputs(Store& store, const std::set<ImagePair>& stale, bool enabled,
                                 const VerifyOptions& verify_options)
    : is_enabled(enabled), options(verify_options) {
  const Catalog& catalog = store.catalog();
  for (const auto& [pair, record] : catalog.pairs) {
    if (!record.IsVerified() || !record.geometry_provenance || stale.contains(pair) ||
        catalog.IsExcluded(pair)) {
      continue;
    }
    pairs.push_back(OrderByContent(store, pair));
    if (catalog.IsKept(pair)) kept.insert(pair);
  }
  std::ranges::sort(pairs, {}, [&](const ContentOrderedPair& pair) {
    return std::tie(pair.features_hash, catalog.images.at(pair.first).name,
                    catalog.images.at(pair.second).name);
  });
  if (enabled) images = ImagesWithPlaces(InStoredOrder(pairs), store);
}

// The options count through each pair's recipe for verification.
Hash ViewGraphInputs::Digest(const Catalog& catalog) const {
  Hash digest = HashOf(is_enabled, kViewGraphRevision, images.hash);
  if (!catalog.known_poses.empty())
    digest = HashOf(digest, HashOfKnownPoses(catalog.known_poses), known_pose_use);
  for (const ContentOrderedPair& pair : pairs) {
    const PairRecord& record = catalog.pairs.at(pair.InStoredOrder());
    const Provenance verified = record.geometry_provenance.value_or(Provenance());
    digest = HashOf(digest, pair.first, pair.second, verified.recipe, verified.inputs,
                    record.guided_provenance.value_or(Provenance()).recipe, record.counts.inliers,
                    record.Verdict(), kept.contains(pair.InStoredOrder()));
  }
  return digest;
}

ViewGraphResult CheckViewGraph(const ViewGraphInputs& inputs, Store& store, Runtime& runtime) {
  const Catalog& catalog = store.catalog();
  const Provenance stored{.inputs = store.Read(&ReadViewGraphDigest).value_or(0)};
  if (JudgeResult(stored, {.inputs = inputs.Digest(catalog)}) == ResultStatus::kCurrent) return {};
  ViewGraphResult result;
  PairVerdicts verdicts(inputs);
  if (inputs.is_enabled) {
    PairsRefutedByPoses refuted =
        CheckPairsAgainstKnownPoses(inputs.pairs, inputs.known_pose_use, store, runtime);
    result.contradiction_of_poses = std::move(refuted.contradiction);
    verdicts.Give(PairVerdict::kContradictsRotations, refuted.pairs);
    // The rotations would side with a fold that has more pairs than the truth, so they come last.
    JudgeLookAlikes(inputs, result.contradiction_of_poses.empty(), verdicts, store, runtime);
    verdicts.Give(PairVerdict::kContradictsRotations,
                  FindContradictedPairs(verdicts.RemainingPairs(), inputs.options, store, runtime));
  }
  result.changed_verdicts = StoreVerdicts(verdicts.by_pair(), store);
  // Without the digest, the next job finds the contradiction again.
  if (result.contradiction_of_poses.empty()) store.PutViewGraphDigest(inputs.Digest(catalog));
  return result;
}

}  // namespace tiepoint
