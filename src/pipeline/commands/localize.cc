#include "pipeline/commands/localize.h"

#include "base/fail.h"
#include "base/stopwatch.h"
#include "geometry/cameras/camera_model.h"
#include "pipeline/images/given_camera.h"
#include "pipeline/localize/photo_localizer.h"
#include "pipeline/runtime/runtime.h"

namespace tiepoint {
namespace {

namespace fs = std::filesystem;

std::vector<LocalizedPhoto> ListPhotosToLocalize(const LocalizeRequest& request) {
  std::vector<LocalizedPhoto> photos;
  for (const fs::path& path : request.photos) {
    std::error_code unreachable;
    if (!fs::is_directory(path, unreachable)) {
      photos.push_back({path});
      continue;
    }
    const PhotoFolderScan scan = ScanPhotoFolder(path, {}, request.database);
    if (scan.photos.empty()) Fail("{}: it holds no readable photo", path.string());
    for (const PhotoFile& file : scan.photos) photos.push_back({path / file.name});
    for (const SkippedFile& file : scan.unreadable)
      photos.push_back({path / file.name, {}, file.cause});
  }
  return photos;
}

// Returns the camera that the options give a photo, if they say anything.
std::optional<Camera> CameraFromOptions(const CameraOptions& options, const Photo& photo) {
  const ImageSize size{photo.pixels.width(), photo.pixels.height()};
  if (!options.params.empty()) {
    if (const std::string cause = WhyIntrinsicsDoNotFitSize(options, size); !cause.empty())
      Fail("--camera-params cannot be right for its {}x{} pixels: {}", size.width, size.height,
           cause);
    return Camera{options.model, size.width, size.height, options.params};
  }
  const bool overrules_tag =
      options.is_model_named && photo.metadata.projection == PhotoProjection::kEquirectangular;
  if (options.model == CameraOptions().model && !overrules_tag) return std::nullopt;
  Camera prior = PriorCamera(options.model, size.width, size.height, photo.metadata.focal_px);
  prior.focal_known = false;
  return prior;
}

void LocalizeOnePhoto(const LocalizeRequest& request, PhotoLocalizer& localizer,
                      LocalizedPhoto& one) {
  const Stopwatch stopwatch;
  try {
    const Photo photo = DecodePhoto(ImageFile(one.name).ReadAll());
    one.result = localizer.Localize(photo, CameraFromOptions(request.camera, photo));
  } catch (const Error& error) {
    one.cause = error.what();
  }
  one.seconds = stopwatch.Seconds();
}

}  // namespace

LocalizeSummary LocalizePhotos(const LocalizeRequest& request, Progress& progress) {
  Runtime runtime({.devices = request.devices, .threads = request.threads, .stop = request.stop},
                  progress);
  std::vector<LocalizedPhoto> photos = ListPhotosToLocalize(request);
  PhotoLocalizer localizer(request.database, runtime.Devices().front().device, runtime.threads(),
                           request.stop);
  progress.Begin("localize", photos.size(), "photos");
  for (LocalizedPhoto& photo : photos) {
    runtime.ThrowIfStopped();
    if (photo.cause.empty()) LocalizeOnePhoto(request, localizer, photo);
    if (!photo.result) progress.Warning(fmt::format("{}: {}", photo.name, photo.cause));
    progress.Step();
  }
  return {localizer.image_count(), std::move(photos), runtime.device_names(),
          runtime.timeline().Seconds()};
}

}  // namespace tiepoint
