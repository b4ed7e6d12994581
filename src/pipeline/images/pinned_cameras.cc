#include "pipeline/images/pinned_cameras.h"

#include <fmt/format.h>

#include <set>

namespace tiepoint {
namespace {

// Closes a camera to new photos or opens it again. A closed camera has its id in its sharing key,
// so no photo's key can equal it.
void SetCameraClosedToNewPhotos(CameraId id, bool closed, Store& store) {
  const std::string& sharing_key = store.catalog().cameras.at(id).sharing_key;
  const std::string mark = fmt::format("; camera {}", id);
  if (sharing_key.empty() || sharing_key.ends_with(mark) == closed) return;
  store.SetCameraSharingKey(
      id, closed ? sharing_key + mark : sharing_key.substr(0, sharing_key.size() - mark.size()));
}

void SetImagePinnedToCamera(ImageId id, bool pinned, Store& store) {
  ImageRecord image = store.catalog().images.at(id);
  if (!image.origin || image.origin->camera_pinned == pinned) return;
  image.origin->camera_pinned = pinned;
  store.PutImage(id, image);
}

}  // namespace

void PinStoredImagesToTheirCameras(const std::vector<PhotoSource>& photos,
                                   StoredPhotoCameraPolicy known_photos, Store& store) {
  const Catalog& catalog = store.catalog();
  std::set<std::string_view> new_names;
  for (const PhotoSource& source : photos) new_names.insert(source.name);
  for (const auto& [name, cause] : store.SkippedFiles()) new_names.erase(name);
  std::set<ImageId> listed;
  std::set<CameraId> cameras_of_listed;
  std::set<CameraId> cameras_of_others;
  for (const auto& [id, image] : catalog.images) {
    if (new_names.erase(image.name) > 0) {
      listed.insert(id);
      cameras_of_listed.insert(image.camera);
    } else {
      cameras_of_others.insert(image.camera);
    }
  }
  const bool unpins_listed =
      new_names.empty() && known_photos == StoredPhotoCameraPolicy::kFollowCameraOptions;
  store.DeferUntilNextChange([&] {
    for (const auto& [id, image] : catalog.images)
      SetImagePinnedToCamera(id, /*pinned=*/!unpins_listed || !listed.contains(id), store);
    for (const auto& [id, record] : catalog.cameras) {
      if (!cameras_of_listed.contains(id)) {
        SetCameraClosedToNewPhotos(id, /*closed=*/true, store);
      } else if (unpins_listed && !cameras_of_others.contains(id)) {
        SetCameraClosedToNewPhotos(id, /*closed=*/false, store);
      }
    }
  });
}

}  // namespace tiepoint
