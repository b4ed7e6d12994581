#include "pipeline/pairs/publish_stage.h"

#include <fmt/format.h>

#include <algorithm>

#include "multiview/look_alikes/cell_motion.h"
#include "multiview/selected_inliers.h"
#include "multiview/tie_points.h"
#include "pipeline/options/recipes.h"
#include "pipeline/pairs/content_order.h"
#include "pipeline/pairs/match_graph_reader.h"
#include "store/image_numbering.h"
#include "store/result_status.h"

namespace tiepoint {
namespace {

std::size_t PublishTiePoints(const PublishInputs& inputs, Store& store, Runtime& runtime) {
  StageTimeline& timeline = runtime.timeline();
  std::size_t inliers = 0;
  for (const ImagePair pair : inputs.pairs)
    inliers += store.catalog().pairs.at(pair).verified_inlier_count.value_or(0);
  const int threads = ThreadsForTracks(inliers, runtime.threads());
  std::vector<MatchedPair> pairs = timeline.Time("tracks", [&] {
    // No later stage matches anything, so the inliers can have the descriptors' memory.
    store.features().ForgetDescriptors();
    MatchGraph graph = ReadMatchGraph(inputs.images, inputs.pairs,
                                      store.VerifiedInliersOf(inputs.pairs), store, threads);
    store.features().ForgetKeypoints();
    runtime.ReturnFreedMemory();
    store.CommitInBackground();
    graph.EditPairs([&](MatchedPair& pair) {
      if (inputs.look_alikes.DistrustsStraysOf(StoredPairOf(pair, inputs.images)))
        RemoveStrays(graph.FeaturesOf(pair.first), graph.FeaturesOf(pair.second), pair);
    });
    const Tracks tracks = BuildTracks(graph, threads);
    runtime.ThrowIfStopped();
    const std::vector<std::uint8_t> is_selected =
        SelectTiePoints(graph, tracks, inputs.observations_per_image, threads);
    return KeepInliersOfTiePoints(std::move(graph), tracks, is_selected, threads);
  });
  // SQLite fills its pages best if the rows come in the order of their ids.
  std::ranges::sort(pairs, {},
                    [&](const MatchedPair& pair) { return StoredPairOf(pair, inputs.images); });
  return timeline.Time("publish", [&] {
    std::size_t changed = 0;
    for (MatchedPair& pair : pairs) {
      if (store.PublishSelectedInliers(inputs.images[pair.first], inputs.images[pair.second],
                                       std::move(pair.inliers)))
        ++changed;
    }
    return changed;
  });
}

std::size_t PublishEveryInlier(const PublishInputs& inputs, Store& store) {
  std::size_t changed = 0;
  for (const ImagePair pair : inputs.pairs) changed += store.PublishAllInliers(pair) ? 1 : 0;
  return changed;
}

}  // namespace

PublishInputs::PublishInputs(Store& store, const std::set<ImagePair>& stale, int tie_points)
    : observations_per_image(tie_points), look_alikes(store.catalog()) {
  const Catalog& catalog = store.catalog();
  for (const auto& [pair, record] : catalog.pairs) {
    if (!record.IsAccepted() || stale.contains(pair)) continue;
    pairs.push_back(pair);
  }
  images = ImagesOfPairsInContentOrder(pairs, store);
}

// A pair that is verified again loses its published row, and a foreign write removes the stored
// digest. So what is published stands for each pair's inliers here.
Hash PublishInputs::Digest(Store& store) const {
  const Catalog& catalog = store.catalog();
  Hash digest = HashOf(observations_per_image, kPublishRevision);
  for (const ImageId id : images) {
    const Camera& camera = catalog.CameraOf(id);
    digest = HashOf(digest, id, store.FeaturesHashOf(id), camera.width, camera.height);
  }
  for (const ImagePair pair : pairs) {
    const PairRecord& record = catalog.pairs.at(pair);
    digest = HashOf(digest, pair.Id(), record.published_inlier_count.value_or(-1),
                    record.selection_hash.value_or(0));
    if (look_alikes.DistrustsStraysOf(pair)) digest = HashOf(digest, pair.Id());
  }
  return digest;
}

bool PublishInputs::AreAllInliersPublished(const Catalog& catalog) const {
  return std::ranges::all_of(pairs, [&](ImagePair pair) {
    const PairRecord& record = catalog.pairs.at(pair);
    return record.published_inlier_count == record.verified_inlier_count;
  });
}

std::size_t PublishPairs(const PublishInputs& inputs, Store& store, Runtime& runtime) {
  const Provenance stored{.inputs = store.catalog().publish_digest};
  if (JudgeResult(stored, {.inputs = inputs.Digest(store)}) == ResultStatus::kCurrent) return 0;
  // The digest is void from here on, so that an interrupted job cannot leave a mixture as current.
  store.PutPublishDigest(0);
  const std::size_t changed =
      inputs.observations_per_image > 0
          ? PublishTiePoints(inputs, store, runtime)
          : runtime.timeline().Time("publish", [&] { return PublishEveryInlier(inputs, store); });
  store.PutPublishDigest(inputs.Digest(store));
  return changed;
}

void UnpublishStaleAndContradictedPairs(const std::set<ImagePair>& stale, Store& store,
                                        Progress& progress) {
  std::size_t withheld_foreign = 0;
  for (const auto& [pair, record] : store.catalog().pairs) {
    if (!record.IsVerified() || (record.IsAccepted() && !stale.contains(pair))) continue;
    store.Unpublish(pair);
    if (record.HasForeignGeometry() && record.IsAccepted()) ++withheld_foreign;
  }
  if (withheld_foreign == 0) return;
  progress.Warning(
      fmt::format("{} pair(s) of another program do not fit the cameras as they are now, and are "
                  "kept from the mapper; `verify --force` redoes them",
                  withheld_foreign));
}

void UnpublishPairsOfLeftOutImages(Store& store) {
  const Catalog& catalog = store.catalog();
  for (const auto& [pair, record] : catalog.pairs) {
    if (record.IsVerified() && catalog.IsLeftOut(pair)) store.Unpublish(pair);
  }
}

}  // namespace tiepoint
