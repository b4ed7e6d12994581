#include "pipeline/scene.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace tiepoint {

Scene::Scene(Connection& db)
    : cameras(ReadCameras(db)),
      images(ReadImages(db)),
      pairs(ReadPairs(db)),
      next_camera_id(NextCameraId(db)),
      next_image_id(NextImageId(db)) {
  for (const auto& [id, image] : images) {
    if (!cameras.contains(image.camera)) {
      db.Fail(fmt::format("the camera of {}, number {}, is missing", image.name, image.camera));
    }
  }
  // What is left of the pairs of an image that another program deleted is no concern of ours.
  std::erase_if(pairs, [&](const auto& entry) {
    return !images.contains(entry.first.first) || !images.contains(entry.first.second);
  });
}

std::vector<ImageId> Scene::ImagesWithFeatures() const {
  std::vector<ImageId> ids;
  for (const auto& [id, image] : images) {
    if (image.feature_count) ids.push_back(id);
  }
  std::ranges::sort(ids, NaturalLess,
                    [&](ImageId id) -> std::string_view { return images.at(id).name; });
  return ids;
}

}  // namespace tiepoint
