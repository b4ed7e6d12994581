#include "pipeline/images/camera_stage.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/fail.h"
#include "geometry/cameras/camera_model.h"
#include "pipeline/images/given_camera.h"

namespace tiepoint {
namespace {

// The images that the options decide for, and those that keep a foreign camera.
struct ImagesByCameraPolicy {
  std::vector<ImageId> assignable_by_options;
  std::vector<ImageId> keeping_foreign_camera;
};

ImagesByCameraPolicy GroupImagesByCameraPolicy(const CameraAssignmentInputs& inputs,
                                               const CameraChooser& chooser,
                                               const Catalog& catalog) {
  ImagesByCameraPolicy groups;
  for (const ImageId id : catalog.ImagesWithFeatures()) {
    const ImageRecord& image = catalog.images.at(id);
    const std::optional<ImageOrigin>& origin = image.origin;
    if (origin && !origin->is_added_by_other_program() &&
        !chooser.ImageKeepsForeignCamera(image, *origin)) {
      groups.assignable_by_options.push_back(id);
    } else if (!(origin && origin->camera_pinned && inputs.omits_pinned_images_from_warning)) {
      groups.keeping_foreign_camera.push_back(id);
    }
  }
  return groups;
}

// Shows the chooser all the photos, and reports those whose size the options do not suit.
void CheckPhotoSizesAgainstCameraOptions(const CameraAssignmentInputs& inputs,
                                         const std::vector<ImageId>& ids, const Catalog& catalog,
                                         CameraChooser& chooser, Progress& progress) {
  std::set<ImageSize> sizes;
  for (const ImageId id : ids) {
    const std::optional<ImageOrigin>& origin = catalog.images.at(id).origin;
    if (!origin) continue;
    chooser.LearnZoomOfPhoto(*origin);
    if (chooser.FollowsIntrinsicsOfOptions(catalog.images.at(id).name, *origin))
      sizes.insert({origin->width, origin->height});
  }
  const std::set<ImageSize> unsuited = chooser.LearnSizesOfPhotos(sizes);
  const CameraOptions& options = inputs.rules.options;
  if (!options.params.empty() && sizes.empty() && !ids.empty() &&
      inputs.report != KeptCameraSeverity::kNone)
    progress.Warning(
        "--camera-params is for no photo, since the rig file or XMP gives each its model");
  if (options.params.empty() && sizes.size() > 1 && options.sharing == CameraSharing::kSingle)
    progress.Warning("the photos have different sizes, so each size has its own camera");
  for (const ImageSize size : unsuited) {
    if (unsuited == sizes && inputs.has_whole_collection) {
      Fail<OptionError>(
          "camera-params is {} for {} ({}), which cannot be right for photos of {}x{}: {}",
          fmt::join(options.params, ","), InfoOf(options.model).name,
          InfoOf(options.model).parameters, size.width, size.height,
          WhyIntrinsicsDoNotFitSize(options, size));
    }
    progress.Warning(fmt::format(
        "the photos have different sizes, and the camera parameters given are not for those of "
        "{}x{}, whose focal length comes from EXIF or the matches",
        size.width, size.height));
  }
}

void ReportImagesKeepingForeignCameras(const CameraAssignmentInputs& inputs,
                                       const ImagesByCameraPolicy& groups, const Store& store,
                                       Progress& progress) {
  if (groups.keeping_foreign_camera.empty() || inputs.report == KeptCameraSeverity::kNone) return;
  const std::string message = fmt::format(
      "{} image(s) keep a camera that another program made, changed or chose; the same options "
      "with `run --force` replace it, unless it is in a rig, and redo that program's other work "
      "too",
      groups.keeping_foreign_camera.size());
  const CameraOptions& options = inputs.rules.options;
  const auto is_as_asked = [&](ImageId id) {
    const Camera& camera = store.catalog().CameraOf(id);
    return camera.model == options.model &&
           (options.params.empty() || camera.params == options.params);
  };
  if (inputs.report == KeptCameraSeverity::kErrorIfNoEffect &&
      groups.assignable_by_options.empty() &&
      std::ranges::none_of(groups.keeping_foreign_camera, is_as_asked)) {
    Fail("{}: the camera options would have no effect, because {}", store.name(), message);
  }
  progress.Warning(message);
}

// A camera's prior is that of its first photo, which may have come or gone since it was made.
void UpdateCameraPriorFromFirstPhoto(CameraId id, const std::string& name,
                                     const ImageOrigin& first_photo, const CameraChooser& chooser,
                                     Store& store) {
  const CameraRecord& stored = store.catalog().cameras.at(id);
  CameraRecord fresh = chooser.PriorFor(name, first_photo);
  const bool has_changed =
      fresh.prior_params != stored.prior_params || fresh.prior_source != stored.prior_source;
  const bool must_renew =
      stored.is_from_other_program ? chooser.rules().replaces_foreign_cameras : has_changed;
  if (!must_renew) return;
  fresh.sharing_key = stored.sharing_key;
  fresh.shares_rig = stored.shares_rig;
  store.PutCamera(id, fresh);
}

void MoveImagesToTheirCameras(const std::vector<ImageId>& ids, CameraChooser& chooser,
                              Store& store) {
  std::set<CameraId> seen;
  for (const ImageId id : ids) {
    ImageRecord image = store.catalog().images.at(id);
    if (!image.origin) continue;
    ImageOrigin& origin = *image.origin;
    const CameraId camera = chooser.CameraFor(image.name, origin);
    if (camera != image.camera || origin.camera_edited || origin.camera_pinned) {
      image.camera = camera;
      origin.camera_edited = false;
      origin.camera_pinned = false;
      store.PutImage(id, image);
    }
    if (seen.insert(camera).second)
      UpdateCameraPriorFromFirstPhoto(camera, image.name, origin, chooser, store);
  }
}

void RemoveUnusedCameras(const CameraAssignmentInputs& inputs, Store& store) {
  std::set<CameraId> unused;
  for (const auto& [id, record] : store.catalog().cameras) {
    if (!record.shares_rig &&
        (!record.is_from_other_program || inputs.removes_unused_foreign_cameras))
      unused.insert(id);
  }
  for (const auto& [id, image] : store.catalog().images) unused.erase(image.camera);
  for (const CameraId id : unused) store.RemoveCamera(id);
}

void RequireImageSizesMatchCameras(const Store& store) {
  const Catalog& catalog = store.catalog();
  const std::vector<ImageId> ids = catalog.ImagesWithMismatchedCameraSize();
  if (ids.empty()) return;
  const ImageRecord& image = catalog.images.at(ids.front());
  const ImageOrigin origin = image.origin.value_or(ImageOrigin());
  const Camera& camera = catalog.CameraOf(ids.front());
  Fail(
      "{}: {} is {}x{}, but was given a camera of {}x{}; correct that, or give `run --force "
      "--recalibrate`",
      store.name(), image.name, origin.width, origin.height, camera.width, camera.height);
}

}  // namespace

void AssignCameras(const CameraAssignmentInputs& inputs, Store& store, Progress& progress) {
  CameraChooser chooser(inputs.rules, store);
  const ImagesByCameraPolicy groups = GroupImagesByCameraPolicy(inputs, chooser, store.catalog());
  CheckPhotoSizesAgainstCameraOptions(inputs, groups.assignable_by_options, store.catalog(),
                                      chooser, progress);
  ReportImagesKeepingForeignCameras(inputs, groups, store, progress);
  MoveImagesToTheirCameras(groups.assignable_by_options, chooser, store);
  RemoveUnusedCameras(inputs, store);
  RequireImageSizesMatchCameras(store);
}

}  // namespace tiepoint
