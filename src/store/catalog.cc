#include "store/catalog.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "base/unicode.h"
#include "database/plan.h"
#include "database/settings.h"
#include "geometry/cameras/camera_model.h"

namespace tiepoint {

Catalog ReadCatalog(Connection& db) {
  Catalog catalog{.cameras = ReadCameras(db),
                  .images = ReadImages(db),
                  .pairs = ReadPairs(db),
                  .known_poses = ReadKnownPoses(db),
                  .backgrounds = ReadBackgrounds(db),
                  .user_pair_lists = ReadUserPairLists(db),
                  .view_graph_digest = ReadViewGraphDigest(db).value_or(0),
                  .publish_digest = ReadPublishDigest(db).value_or(0),
                  .next_camera_id = NextCameraId(db),
                  .next_image_id = NextImageId(db)};
  if (std::optional<PairingRound> round = ReadPairingRound(db, 0))
    catalog.first_pairing_round = std::move(round->pairs);
  for (const auto& [id, image] : catalog.images) {
    if (!catalog.cameras.contains(image.camera)) {
      db.Fail(fmt::format("the camera of {}, number {}, is missing", image.name, image.camera));
    }
  }
  for (const auto& [id, record] : catalog.cameras) {
    const std::string problem =
        IsSupportedCameraModel(record.camera.model) ? WhyCameraIsInvalid(record.camera) : "";
    if (!problem.empty()) db.Fail(fmt::format("camera {} is damaged: {}", id, problem));
  }
  // Another program may have deleted an image and left its pairs, which no stage can use.
  std::erase_if(catalog.pairs, [&](const auto& entry) {
    const auto [first, second] = entry.first;
    return first >= second || !catalog.images.contains(first) || !catalog.images.contains(second);
  });
  return catalog;
}

std::vector<ImageId> Catalog::ImagesWithMismatchedCameraSize() const {
  std::vector<ImageId> ids;
  for (const auto& [id, image] : images) {
    if (image.left_out || !image.origin || image.origin->is_added_by_other_program()) continue;
    const Camera& camera = CameraOf(id);
    if (image.origin->width != camera.width || image.origin->height != camera.height)
      ids.push_back(id);
  }
  return ids;
}

std::vector<std::string> Catalog::NamesOf(std::span<const ImageId> ids) const {
  std::vector<std::string> names(ids.size());
  std::ranges::transform(ids, names.begin(), [&](ImageId id) { return images.at(id).name; });
  return names;
}

std::optional<ImageId> Catalog::ImageNamed(const std::string& name) const {
  const std::string composed = ToNfc(name);
  std::optional<ImageId> found;
  for (const auto& [id, image] : images) {
    if (image.name == name) return id;
    if (ToNfc(image.name) == composed) found = id;
  }
  return found;
}

std::map<ImageId, std::vector<ImagePair>> Catalog::PairsByImage() const {
  std::map<ImageId, std::vector<ImagePair>> by_image;
  for (const auto& [pair, record] : pairs) {
    by_image[pair.first].push_back(pair);
    by_image[pair.second].push_back(pair);
  }
  return by_image;
}

void Catalog::EraseLeftOutPairs() {
  if (std::ranges::none_of(images, [](const auto& entry) { return entry.second.left_out; })) return;
  std::erase_if(pairs, [this](const auto& entry) { return IsLeftOut(entry.first); });
}

std::vector<ImageId> Catalog::ImagesByName() const {
  std::vector<ImageId> ids;
  ids.reserve(images.size());
  for (const auto& [id, image] : images) ids.push_back(id);
  std::ranges::sort(ids, NaturalLess,
                    [&](ImageId id) -> std::string_view { return images.at(id).name; });
  return ids;
}

std::vector<ImageId> Catalog::ImagesWithFeatures() const {
  std::vector<ImageId> ids = ImagesByName();
  std::erase_if(ids,
                [&](ImageId id) { return !images.at(id).feature_count || images.at(id).left_out; });
  return ids;
}

}  // namespace tiepoint
