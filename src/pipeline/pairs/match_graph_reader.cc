#include "pipeline/pairs/match_graph_reader.h"

#include "base/openmp_for.h"
#include "store/image_numbering.h"
#include "store/oriented_pairs.h"

namespace tiepoint {

MatchGraph ReadMatchGraph(std::span<const ImageId> images, std::span<const ImagePair> pairs,
                          std::vector<Matches> inliers, Store& store, int threads) {
  const Catalog& catalog = store.catalog();
  std::vector<std::vector<FeatureSummary>> features(images.size());
  OpenMpParallelFor(features.size(), threads, [&](std::size_t i) {
    const ViewInputs view = ViewInputsOf(catalog, images[i]);
    features[i] = SummarizeKeypoints(store.features().KeypointsOf(view.image)->points, *view.camera,
                                     view.pixel_size);
  });
  const ImageNumbering numbering(images);
  std::vector<MatchedPair> matched(pairs.size());
  OpenMpParallelForInChunks(pairs.size(), threads, [&](std::size_t i) {
    matched[i] = numbering.ToMatchedPair(
        pairs[i], catalog.pairs.at(pairs[i]), [&](ImageId from, ImageId to) {
          return ReversedIfIdsDescend(std::move(inliers[i]), from, to);
        });
  });
  return {std::move(features), std::move(matched)};
}

}  // namespace tiepoint
