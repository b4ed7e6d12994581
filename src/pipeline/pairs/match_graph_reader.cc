#include "pipeline/pairs/match_graph_reader.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/openmp_for.h"
#include "store/oriented_pairs.h"

namespace tiepoint {

std::vector<ImageId> ImagesOfPairsInContentOrder(std::span<const ImagePair> pairs, Store& store) {
  std::unordered_set<ImageId> paired;
  for (const ImagePair pair : pairs) paired.insert({pair.first, pair.second});
  std::vector<ImageId> images(paired.begin(), paired.end());
  std::ranges::sort(images, {}, [&](ImageId id) {
    return std::pair(store.FeaturesHashOf(id),
                     std::string_view(store.catalog().images.at(id).name));
  });
  return images;
}

MatchGraph ReadMatchGraph(std::span<const ImageId> images, std::span<const ImagePair> pairs,
                          std::vector<Matches> inliers, Store& store, int threads) {
  const Catalog& catalog = store.catalog();
  std::vector<std::vector<FeatureSummary>> features(images.size());
  OpenMpParallelFor(features.size(), threads, [&](std::size_t i) {
    const ViewInputs view = ViewInputsOf(catalog, images[i]);
    features[i] = SummarizeKeypoints(store.features().KeypointsOf(view.image)->points, *view.camera,
                                     view.pixel_size);
  });
  std::unordered_map<ImageId, std::uint32_t> index_by_id;
  for (const ImageId id : images) index_by_id.emplace(id, index_by_id.size());
  std::vector<MatchedPair> matched(pairs.size());
  OpenMpParallelForInChunks(pairs.size(), threads, [&](std::size_t i) {
    const ImagePair pair = pairs[i];
    const auto [first, second] =
        std::minmax(index_by_id.at(pair.first), index_by_id.at(pair.second));
    matched[i] = {first, second,
                  ReversedIfIdsDescend(std::move(inliers[i]), images[first], images[second]),
                  catalog.pairs.at(pair).UnguidedInlierCount()};
  });
  return {std::move(features), std::move(matched)};
}

}  // namespace tiepoint
