#include "pipeline/scene.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "database/plan.h"
#include "geometry/camera_model.h"

namespace tiepoint {

Scene::Scene(Connection& db)
    : cameras(ReadCameras(db)),
      images(ReadImages(db)),
      pairs(ReadPairs(db)),
      next_camera_id(NextCameraId(db)),
      next_image_id(NextImageId(db)) {
  if (std::optional<PlannedRound> round = ReadRound(db, 0)) first_round = std::move(round->pairs);
  for (const auto& [id, image] : images) {
    if (!cameras.contains(image.camera)) {
      db.Fail(fmt::format("the camera of {}, number {}, is missing", image.name, image.camera));
    }
  }
  for (const auto& [id, record] : cameras) {
    const Camera& camera = record.camera;
    if (static_cast<std::size_t>(camera.model) >= CameraModels().size())
      continue;  // A newer COLMAP's.
    const std::string problem = std::min(camera.width, camera.height) > 0
                                    ? ParameterProblem(camera.model, camera.params)
                                    : "it has no pixels";
    if (!problem.empty()) db.Fail(fmt::format("camera {} is damaged: {}", id, problem));
  }
  // What is left of the pairs of an image that another program deleted is no concern of ours.
  std::erase_if(pairs, [&](const auto& entry) {
    const auto [first, second] = entry.first;
    return first >= second || !images.contains(first) || !images.contains(second);
  });
}

std::map<ImageId, std::vector<ImagePair>> Scene::PairsByImage() const {
  std::map<ImageId, std::vector<ImagePair>> by_image;
  for (const auto& [pair, record] : pairs) {
    by_image[pair.first].push_back(pair);
    by_image[pair.second].push_back(pair);
  }
  return by_image;
}

MatchedImage Scene::MatchedImageOf(ImageId id) const {
  const ImageRecord& image = images.at(id);
  return {image.name, static_cast<std::size_t>(image.feature_count.value_or(0))};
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
