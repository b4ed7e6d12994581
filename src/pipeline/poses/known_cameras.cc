#include "pipeline/poses/known_cameras.h"

#include <tuple>

#include "geometry/cameras/camera_model.h"

namespace tiepoint {
namespace {

using PhotoKind = std::tuple<int, int, std::string, std::optional<double>, double>;

PhotoKind KindOfPhoto(const Catalog& catalog, ImageId id) {
  const Camera& camera = catalog.CameraOf(id);
  const ImageOrigin origin = catalog.images.at(id).origin.value_or(ImageOrigin());
  return {camera.width, camera.height, origin.camera_name, origin.exif_focal_px,
          origin.digital_zoom};
}

bool SuitsImageAndOptions(const Camera& known, const Camera& stored, const CameraOptions& options) {
  return known.width == stored.width && known.height == stored.height &&
         (options.model == CameraOptions().model || options.model == known.model) &&
         IsSupportedCameraModel(known.model) && WhyCameraIsInvalid(known).empty();
}

}  // namespace

std::map<ImageId, Camera> KnownCamerasOf(const Catalog& catalog, const KnownPosesByImage& poses,
                                         const CameraOptions& options) {
  std::map<ImageId, Camera> cameras;
  if (!options.params.empty()) return cameras;
  // A kind of photo that has several cameras maps to nothing.
  std::map<PhotoKind, std::optional<Camera>> shared;
  for (const auto& [id, record] : poses) {
    const std::optional<Camera>& known = record.camera;
    if (!known || !SuitsImageAndOptions(*known, catalog.CameraOf(id), options)) continue;
    cameras[id] = *known;
    std::optional<Camera>& of_kind = shared.emplace(KindOfPhoto(catalog, id), known).first->second;
    if (of_kind != known) of_kind.reset();
  }
  if (shared.empty() || options.sharing == CameraSharing::kImage) return cameras;
  for (const auto& [id, image] : catalog.images) {
    if (const std::optional<Camera>& of_kind = shared[KindOfPhoto(catalog, id)])
      cameras.emplace(id, *of_kind);
  }
  return cameras;
}

}  // namespace tiepoint
