#include "pipeline/pairs/publish_stage.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "base/pooled_for.h"
#include "multiview/tie_points.h"
#include "pipeline/options/recipes.h"
#include "store/oriented_pairs.h"
#include "store/result_status.h"

namespace tiepoint {
namespace {

// Reads the pairs' verified inliers. They are read in the order in which they are stored, and in
// batches, between which the job can stop.
std::vector<MatchedPair> ReadInliersOfPairs(const PublishInputs& inputs, Store& store,
                                            const Runtime& runtime) {
  constexpr std::size_t kPairsPerBatch = 4096;
  std::vector<std::pair<ImagePair, std::size_t>> by_id;
  by_id.reserve(inputs.pairs.size());
  for (const auto& [first, second] : inputs.pairs)
    by_id.emplace_back(ImagePair::Of(inputs.images[first], inputs.images[second]), by_id.size());
  std::ranges::sort(by_id);
  std::vector<MatchedPair> pairs(by_id.size());
  for (std::size_t start = 0; start < by_id.size(); start += kPairsPerBatch) {
    runtime.ThrowIfStopped();
    const auto batch =
        std::span(by_id).subspan(start, std::min(kPairsPerBatch, by_id.size() - start));
    store.Read([&](Connection& db) {
      for (const auto& [pair, index] : batch) {
        const auto [first, second] = inputs.pairs[index];
        pairs[index] = {first, second,
                        ReadVerifiedInliersBetween(db, store.catalog(), inputs.images[first],
                                                   inputs.images[second]),
                        store.catalog().pairs.at(pair).UnguidedInlierCount()};
      }
    });
  }
  return pairs;
}

MatchGraph ReadMatchGraph(const PublishInputs& inputs, Store& store, const Runtime& runtime) {
  std::vector<std::vector<FeatureSummary>> images(inputs.images.size());
  OpenMpParallelFor(images.size(), runtime.threads(), [&](std::size_t i) {
    const ViewInputs view = ViewInputsOf(store.catalog(), inputs.images[i]);
    images[i] = SummarizeKeypoints(store.features().KeypointsOf(view.image)->points, *view.camera,
                                   view.pixel_size);
  });
  return {std::move(images), ReadInliersOfPairs(inputs, store, runtime)};
}

std::size_t PublishTiePoints(const PublishInputs& inputs, Store& store, Runtime& runtime) {
  StageTimeline& timeline = runtime.timeline();
  const int threads = runtime.threads();
  // No later stage matches anything, so the inliers can have the descriptors' memory.
  store.features().ForgetDescriptors();
  std::vector<MatchedPair> pairs = timeline.Time("tracks", [&] {
    MatchGraph graph = ReadMatchGraph(inputs, store, runtime);
    store.CommitInBackground();
    const Tracks tracks = BuildTracks(graph, threads);
    runtime.ThrowIfStopped();
    const std::vector<std::uint8_t> is_selected =
        SelectTiePoints(graph, tracks, inputs.observations_per_image, threads);
    return KeepInliersOfTiePoints(std::move(graph), tracks, is_selected, threads);
  });
  // SQLite fills its pages best if the rows come in the order of their ids.
  std::ranges::sort(pairs, {}, [&](const MatchedPair& pair) {
    return ImagePair::Of(inputs.images[pair.first], inputs.images[pair.second]);
  });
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
  std::set<ImagePair> by_id;
  for (const auto& [first, second] : inputs.pairs)
    by_id.insert(ImagePair::Of(inputs.images[first], inputs.images[second]));
  return std::ranges::count_if(by_id,
                               [&](ImagePair pair) { return store.PublishAllInliers(pair); });
}

}  // namespace

PublishInputs::PublishInputs(Store& store, const std::set<ImagePair>& stale, int tie_points)
    : observations_per_image(tie_points) {
  const Catalog& catalog = store.catalog();
  std::vector<ImagePair> accepted;
  std::unordered_map<ImageId, std::uint32_t> index_by_id;
  for (const auto& [pair, record] : catalog.pairs) {
    if (!record.IsAccepted() || stale.contains(pair)) continue;
    accepted.push_back(pair);
    for (const ImageId id : {pair.first, pair.second}) {
      if (index_by_id.try_emplace(id).second) images.push_back(id);
    }
  }
  std::ranges::sort(images, {}, [&](ImageId id) {
    return std::pair(store.FeaturesHashOf(id), std::string_view(catalog.images.at(id).name));
  });
  for (std::uint32_t index = 0; index < images.size(); ++index) index_by_id[images[index]] = index;
  pairs.reserve(accepted.size());
  for (const ImagePair pair : accepted)
    pairs.emplace_back(std::minmax(index_by_id[pair.first], index_by_id[pair.second]));
  std::ranges::sort(pairs);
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
  for (const auto& [first, second] : pairs) {
    const PairRecord& record = catalog.pairs.at(ImagePair::Of(images[first], images[second]));
    digest = HashOf(digest, first, second, record.verified_inlier_count.value_or(0),
                    record.published_inlier_count.value_or(-1), record.selection_hash.value_or(0));
  }
  return digest;
}

bool PublishInputs::AreAllPairsPublished(const Catalog& catalog) const {
  return std::ranges::all_of(pairs, [&](const auto& pair) {
    return catalog.pairs.at(ImagePair::Of(images[pair.first], images[pair.second])).IsPublished();
  });
}

std::size_t PublishPairs(const PublishInputs& inputs, Store& store, Runtime& runtime) {
  const Provenance stored{.inputs = store.Read(&ReadPublishDigest).value_or(0)};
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
    if (record.HasForeignGeometry()) ++withheld_foreign;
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
