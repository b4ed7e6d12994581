#include "pipeline/images/camera_assignment.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <set>

#include "geometry/camera_model.h"
#include "pipeline/options/stored_options.h"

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

// It is stored, so its wording must never change.
std::string IdentityOf(const CameraOptions& options, const std::string& name,
                       const ImageOrigin& origin) {
  return fmt::format("{}; {}x{}; {} {}", SharedBy(options.sharing, name, origin), origin.width,
                     origin.height, InfoOf(options.model).name, fmt::join(options.params, ","));
}

CameraRecord PriorFor(const CameraOptions& options, const ImageOrigin& origin) {
  CameraRecord record;
  record.camera = PriorCamera(options.model, origin.width, origin.height, origin.exif_focal_px);
  if (origin.exif_focal_px) record.prior_source = FocalSource::kExif;
  if (!options.params.empty()) {
    record.camera.params = options.params;
    record.camera.focal_known = true;
    record.prior_source = FocalSource::kUser;
  }
  record.focal_source = record.prior_source;
  record.prior_params = record.camera.params;
  return record;
}

bool HaveOneSize(const auto& camera_or_origin, const ImageOrigin& origin) {
  return camera_or_origin.width == origin.width && camera_or_origin.height == origin.height;
}

// Tells a calibration at another resolution, or in millimetres, from any usual lens.
bool SuitsItsSize(const Camera& camera) {
  constexpr double kMostOffCentre = 0.2;
  constexpr double kLeastFocal = 0.05;
  const int cx = InfoOf(camera.model).IndexOf("cx");
  return std::abs(camera.params[cx] / camera.width - 0.5) <= kMostOffCentre &&
         std::abs(camera.params[cx + 1] / camera.height - 0.5) <= kMostOffCentre &&
         MeanFocal(camera) >= kLeastFocal * std::max(camera.width, camera.height);
}

}  // namespace

CameraAssignment::CameraAssignment(Job& job)
    : job_(job),
      overrides_foreign_(job.RedoesForeignWork() &&
                         (job.request.recalibrate || Touches(job.request, OptionGroup::kCameras))) {
  for (const auto& [id, record] : job.scene.cameras) by_identity_.emplace(record.identity, id);
}

bool CameraAssignment::Keeps(const ImageRecord& image, const ImageOrigin& origin) const {
  const CameraRecord& record = job_.scene.cameras.at(image.camera);
  const bool is_resized = !image.origin || !HaveOneSize(*image.origin, origin);
  if (is_resized && !HaveOneSize(record.camera, origin)) return false;
  if (record.shares_rig) return true;
  return !overrides_foreign_ && (record.foreign || !image.origin || image.origin->camera_edited ||
                                 image.origin->camera_pinned);
}

void CameraAssignment::OfferForeignCameras(
    const std::function<std::optional<ImageOrigin>(const std::string&)>& read_photo) {
  if (!job_.settings.cameras.params.empty() || job_.request.options.contains("camera-model"))
    return;
  std::map<CameraId, std::vector<const std::string*>> names;
  for (const auto& [id, image] : job_.scene.images) {
    if (job_.scene.cameras.at(image.camera).identity.empty())
      names[image.camera].push_back(&image.name);
  }
  std::multimap<std::string, CameraId> offered;
  for (const auto& [camera, its_names] : names) {
    if (its_names.size() == 1 && names.size() > 1)
      continue;  // It may be meant for that photo alone.
    std::optional<ImageOrigin> origin;
    const auto readable = std::ranges::find_if(its_names, [&](const std::string* name) {
      return (origin = read_photo(*name)).has_value();
    });
    const Camera& its = job_.scene.cameras.at(camera).camera;
    if (!origin || !HaveOneSize(its, *origin)) continue;
    offered.emplace(IdentityOf(job_.settings.cameras, **readable, *origin), camera);
  }
  for (const auto& [identity, camera] : offered) {
    if (offered.count(identity) == 1) by_identity_.emplace(identity, camera);
  }
}

CameraId CameraAssignment::CameraFor(const std::string& name, const ImageOrigin& origin) {
  const std::string identity = IdentityOf(job_.settings.cameras, name, origin);
  const auto [found, is_new] = by_identity_.emplace(identity, job_.scene.next_camera_id);
  const CameraId id = found->second;
  if (is_new) {
    ++job_.scene.next_camera_id;
    CameraRecord& record = job_.scene.cameras[id] = PriorFor(job_.settings.cameras, origin);
    record.identity = identity;
    job_.writer.PostWithNext([id, record](Connection& db) { WriteCamera(db, id, record); });
  }
  return id;
}

void CameraAssignment::UpdateAll() {
  std::set<CameraId> seen;
  std::size_t kept = 0;
  for (const ImageId id : job_.scene.ImagesWithFeatures()) {
    ImageRecord& image = job_.scene.images.at(id);
    if (!image.origin || image.origin->adopted() || Keeps(image, *image.origin)) {
      kept +=
          image.origin && image.origin->camera_pinned && job_.request.colmap.adds_photos ? 0 : 1;
      continue;
    }
    const CameraId camera = CameraFor(image.name, *image.origin);
    const bool was_pinned = std::exchange(image.origin->camera_pinned, false);
    if (std::exchange(image.origin->camera_edited, false) || was_pinned || camera != image.camera) {
      image.camera = camera;
      job_.writer.Post([id, image](Connection& db) { WriteImage(db, id, image); });
    }
    if (seen.insert(camera).second) RenewPrior(camera, *image.origin);
  }
  if (kept > 0 && (job_.request.recalibrate || Touches(job_.request, OptionGroup::kCameras))) {
    job_.progress.Warning(
        fmt::format("{} image(s) keep a camera that another program made, changed or chose; the "
                    "same options with `run --force` replace it, unless it is in a rig, and redo "
                    "that program's other work too",
                    kept));
  }
  RemoveUnused();
  WarnOfMixedSizes();
  WarnOfMisfits();
  WarnOfUnlikelyParams();
}

// The prior is that of the camera's first photo, which may have come or gone.
void CameraAssignment::RenewPrior(CameraId id, const ImageOrigin& first_origin) {
  CameraRecord& record = job_.scene.cameras.at(id);
  CameraRecord fresh = PriorFor(job_.settings.cameras, first_origin);
  const bool may_change = job_.request.recalibrate || record.calibrated_photos.empty();
  const bool differs =
      fresh.prior_params != record.prior_params || fresh.prior_source != record.prior_source;
  if (record.foreign ? !overrides_foreign_ : !(may_change && differs)) return;
  fresh.identity = record.identity;
  fresh.shares_rig = record.shares_rig;
  record = fresh;
  job_.writer.Post([id, record](Connection& db) { WriteCamera(db, id, record); });
}

void CameraAssignment::RemoveUnused() {
  Scene& scene = job_.scene;
  std::set<CameraId> used;
  for (const auto& [id, image] : scene.images) used.insert(image.camera);
  std::erase_if(scene.cameras, [&](const auto& entry) {
    if (used.contains(entry.first) || entry.second.foreign || entry.second.shares_rig) return false;
    by_identity_.erase(entry.second.identity);
    job_.writer.Post([id = entry.first](Connection& db) { DeleteCamera(db, id); });
    return true;
  });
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

void CameraAssignment::WarnOfMisfits() const {
  std::vector<std::string_view> names;
  for (const auto& [id, image] : job_.scene.images) {
    if (image.origin && !image.origin->adopted() &&
        !HaveOneSize(job_.scene.CameraOf(id), *image.origin)) {
      names.push_back(image.name);
    }
  }
  if (names.empty()) return;
  job_.progress.Warning(
      fmt::format("{} image(s) were given a camera of another size than their photo, such as {}",
                  names.size(), names.front()));
}

void CameraAssignment::WarnOfUnlikelyParams() const {
  for (const auto& [id, record] : job_.scene.cameras) {
    const Camera& camera = record.camera;
    if (record.foreign || record.prior_source != FocalSource::kUser || SuitsItsSize(camera))
      continue;
    job_.progress.Warning(
        fmt::format("the camera parameters given ({} = {}) are unlikely for photos of {}x{}; they "
                    "must be in pixels of that size",
                    InfoOf(camera.model).parameters, fmt::join(camera.params, ","), camera.width,
                    camera.height));
    return;
  }
}

}  // namespace tiepoint
