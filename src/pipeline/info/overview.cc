#include "pipeline/info/overview.h"

#include <algorithm>

#include "base/disjoint_sets.h"
#include "base/fail.h"
#include "base/indices.h"
#include "base/text.h"
#include "geometry/cameras/camera_model.h"

namespace tiepoint {
namespace {

std::vector<CameraOverview> CamerasOf(const Catalog& catalog) {
  std::map<CameraId, std::size_t> uses;
  for (const auto& [id, image] : catalog.images) ++uses[image.camera];
  std::vector<CameraOverview> cameras;
  cameras.reserve(catalog.cameras.size());
  for (const auto& [id, record] : catalog.cameras) {
    cameras.push_back(
        {id, Name(record.camera.model), record.camera, record.focal_source, uses[id]});
  }
  return cameras;
}

void AddImageStatistics(const Catalog& catalog, DatabaseOverview& overview) {
  std::map<Hash, std::vector<std::string>> by_content;
  for (const ImageId id : catalog.ImagesWithFeatures()) {
    const ImageRecord& image = catalog.images.at(id);
    overview.features += image.feature_count.value_or(0);
    if (image.feature_type) ++overview.images_by_feature_type[*image.feature_type];
    if (image.feature_count == 0) overview.images_without_features.push_back(image.name);
    overview.images_with_still_background += catalog.backgrounds.count(id);
    if (!image.origin) continue;
    overview.images_masked += image.origin->masked ? 1 : 0;
    constexpr std::array kMirrored{2, 4, 5, 7};
    if (std::ranges::count(kMirrored, image.origin->orientation) > 0)
      overview.images_mirrored_by_exif.push_back(image.name);
    if (image.origin->content_hash != 0)
      by_content[image.origin->content_hash].push_back(image.name);
  }
  for (auto& [content, names] : by_content) {
    if (names.size() > 1) overview.duplicate_photo_sets.push_back(std::move(names));
  }
  std::ranges::sort(overview.duplicate_photo_sets, NaturalLess,
                    [](const auto& names) -> std::string_view { return names[0]; });
}

void AddConnectedComponents(const Catalog& catalog, DatabaseOverview& overview) {
  std::vector<ImageId> ids;
  for (const ImageId id : catalog.ImagesByName()) {
    if (catalog.images.at(id).left_out) {
      overview.left_out.push_back(catalog.images.at(id).name);
    } else {
      ids.push_back(id);
    }
  }
  const auto index_by_id = IndicesById(ids);
  DisjointSets sets(ids.size());
  for (const auto& [pair, record] : catalog.pairs) {
    if (record.InlierCount() > 0)
      sets.Join(index_by_id.at(pair.first), index_by_id.at(pair.second));
  }
  for (const std::vector<std::size_t>& set : sets.Sets()) {
    std::vector<std::string>& names = set.size() > 1 ? overview.connected_components.emplace_back()
                                                     : overview.images_in_no_verified_pair;
    for (const std::size_t index : set) names.push_back(catalog.images.at(ids[index]).name);
  }
}

}  // namespace

DatabaseOverview OverviewOf(const Catalog& catalog) {
  DatabaseOverview overview;
  overview.images = catalog.images.size();
  AddImageStatistics(catalog, overview);
  overview.cameras = CamerasOf(catalog);
  overview.pairs_planned = catalog.pairs.size();
  for (const auto& [pair, record] : catalog.pairs) {
    if (record.match_count) ++overview.pairs_matched;
    if (record.IsWithheld()) ++overview.pairs_outdated;
    if (record.InlierCount() > 0) {
      ++overview.pairs_verified;
      if (record.is_disputed) ++overview.pairs_disputed;
      if (record.AwaitsPublishing()) ++overview.pairs_awaiting_publishing;
      overview.verified_inliers += record.InlierCount().value_or(0);
      overview.published_inliers += record.PublishedInlierCount();
    } else if (record.InlierCount() && record.outcome) {
      ++overview.pairs_rejected[*record.outcome];
    }
  }
  AddConnectedComponents(catalog, overview);
  return overview;
}

}  // namespace tiepoint
