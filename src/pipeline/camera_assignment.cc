#include "pipeline/camera_assignment.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "geometry/camera_model.h"

namespace tiepoint {
namespace {

std::string SharedBy(CameraSharing sharing, const std::string& name, const ImageOrigin& origin) {
  if (sharing == CameraSharing::kSingle) return "all photos";
  if (sharing == CameraSharing::kImage) return "photo " + name;
  if (sharing == CameraSharing::kAuto && !origin.camera_name.empty()) {
    return fmt::format("{} ({:.0f} px)", origin.camera_name, origin.exif_focal_px.value_or(0));
  }
  return "folder " + std::filesystem::path(name).parent_path().string();
}

std::string IdentityOf(const CameraOptions& options, const std::string& name,
                       const ImageOrigin& origin) {
  return fmt::format("{}; {}x{}; {} {}", SharedBy(options.sharing, name, origin), origin.width,
                     origin.height, InfoOf(options.model).name, fmt::join(options.params, ","));
}

CameraRecord PriorFor(const CameraOptions& options, const ImageOrigin& origin) {
  CameraRecord record;
  record.camera =
      IdealCamera(options.model, origin.width, origin.height,
                  origin.exif_focal_px.value_or(GuessedFocal(origin.width, origin.height)));
  if (origin.exif_focal_px) record.prior_source = FocalSource::kExif;
  if (!options.params.empty()) {
    record.camera.params = options.params;
    record.prior_source = FocalSource::kUser;
  }
  record.camera.focal_known = record.prior_source != FocalSource::kGuess;
  record.focal_source = record.prior_source;
  record.prior_params = record.camera.params;
  return record;
}

}  // namespace

CameraAssignment::CameraAssignment(Job& job) : job_(job) {
  for (const auto& [id, record] : job.scene.cameras) by_identity_.emplace(record.identity, id);
}

CameraId CameraAssignment::CameraFor(const std::string& name, const ImageOrigin& origin) {
  const std::string identity = IdentityOf(job_.settings.cameras, name, origin);
  const auto [found, is_new] = by_identity_.emplace(identity, job_.scene.next_camera_id);
  const CameraId id = found->second;
  if (is_new) {
    ++job_.scene.next_camera_id;
    CameraRecord& record = job_.scene.cameras[id] = PriorFor(job_.settings.cameras, origin);
    record.identity = identity;
    job_.writer.Post([id, record](Connection& db) { WriteCamera(db, id, record); });
  }
  return id;
}

void CameraAssignment::UpdateAll() {
  Scene& scene = job_.scene;
  for (const ImageId id : scene.ImagesWithFeatures()) {
    ImageRecord& image = scene.images.at(id);
    // A camera with no identity is one that another program made and gave to this image.
    if (!image.origin || scene.cameras.at(image.camera).identity.empty()) continue;
    const CameraId camera = CameraFor(image.name, *image.origin);
    if (camera == std::exchange(image.camera, camera)) continue;
    job_.writer.Post([id, image](Connection& db) { WriteImage(db, id, image); });
  }

  std::set<CameraId> used;
  for (const auto& [id, image] : scene.images) used.insert(image.camera);
  std::erase_if(scene.cameras, [&](const auto& entry) {
    if (used.contains(entry.first) || entry.second.foreign) return false;
    by_identity_.erase(entry.second.identity);
    job_.writer.Post([id = entry.first](Connection& db) { DeleteCamera(db, id); });
    return true;
  });
  WarnOfMixedSizes();
}

void CameraAssignment::WarnOfMixedSizes() const {
  std::set<std::string> sizes;
  for (const auto& [id, record] : job_.scene.cameras) {
    sizes.insert(fmt::format("{}x{}", record.camera.width, record.camera.height));
  }
  const CameraOptions& options = job_.settings.cameras;
  if (sizes.size() > 1 && (!options.params.empty() || options.sharing == CameraSharing::kSingle)) {
    job_.progress.Warning(fmt::format(
        "the photos have different sizes ({}), so {}", fmt::join(sizes, ", "),
        options.params.empty() ? "each size has its own camera"
                               : "the camera parameters given can be right for only one of them"));
  }
}

}  // namespace tiepoint
