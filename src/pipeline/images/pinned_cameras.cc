#include "pipeline/images/pinned_cameras.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "database/job_log.h"

namespace tiepoint {

void PinOtherCameras(Job& job, const std::vector<PhotoSource>& photos) {
  std::set<std::string_view> unknown;
  for (const PhotoSource& source : photos) unknown.insert(source.name);
  for (const auto& [name, cause] : job.reader.Call(&ReadSkipped)) unknown.erase(name);
  std::set<ImageId> listed;
  std::set<CameraId> cameras_of_listed;
  for (const auto& [id, image] : job.scene.images) {
    if (unknown.erase(image.name) == 0) continue;
    listed.insert(id);
    cameras_of_listed.insert(image.camera);
  }
  const bool frees = unknown.empty() && std::ranges::any_of(job.request.options, [](auto& option) {
                       return OptionNamed(option.first).group == OptionGroup::kCameras;
                     });
  for (auto& [id, image] : job.scene.images) {
    const bool pinned = !frees || !listed.contains(id);
    if (!image.origin || std::exchange(image.origin->camera_pinned, pinned) == pinned) continue;
    job.writer.PostWithNext(
        [its_id = id, record = image](Connection& db) { WriteImage(db, its_id, record); });
  }
  // A new photo joins only a camera of the photos that it is listed with.
  for (auto& [id, record] : job.scene.cameras) {
    const std::string mark = fmt::format("; camera {}", id);
    if (cameras_of_listed.contains(id) || record.foreign || record.identity.ends_with(mark))
      continue;
    record.identity += mark;
    job.writer.PostWithNext(
        [its_id = id, its = record](Connection& db) { WriteCamera(db, its_id, its); });
  }
}

}  // namespace tiepoint
