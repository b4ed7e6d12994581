#include "pipeline/images/own_cameras.h"

#include "geometry/cameras/camera_model.h"

namespace tiepoint {
namespace {

// Returns what the options have made of the image's camera, or nothing if that is not their work.
std::optional<Camera> CameraFromEarlierOptions(ImageId id, const RigFile& rig_file,
                                               const Catalog& catalog) {
  const ImageRecord& image = catalog.images.at(id);
  const CameraRecord& record = catalog.cameras.at(image.camera);
  const RigFileCamera* in_rig = rig_file.CameraOf(image.name);
  const auto known = catalog.known_poses.find(id);
  const bool is_from_known_pose = known != catalog.known_poses.end() && known->second.camera &&
                                  known->second.camera->params == record.prior_params;
  if (!image.origin || record.is_from_other_program || is_from_known_pose ||
      (in_rig != nullptr && in_rig->model))
    return std::nullopt;
  Camera camera{record.camera.model, record.camera.width, record.camera.height, {}};
  if (record.prior_source == FocalSource::kUser && !IsSpherical(camera.model))
    camera.params = record.prior_params;
  return camera;
}

}  // namespace

void UpdateOwnCameras(const OwnCameraInputs& inputs, Store& store) {
  for (const auto& [id, image] : store.catalog().images) {
    std::optional<Camera> own = image.own_camera;
    if (inputs.is_meant(image.name)) {
      own.reset();
    } else if (!own && inputs.have_options_changed) {
      own = CameraFromEarlierOptions(id, inputs.rig_file, store.catalog());
    }
    if (own == image.own_camera) continue;
    ImageRecord changed = image;
    changed.own_camera = std::move(own);
    store.DeferUntilNextChange([&, its_id = id] { store.PutImage(its_id, changed); });
  }
}

}  // namespace tiepoint
