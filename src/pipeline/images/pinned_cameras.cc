#include "pipeline/images/pinned_cameras.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "database/job_log.h"

namespace tiepoint {
namespace {

// A camera's id in its identity keeps other photos from joining it.
void SetClosed(Job& job, CameraId id, bool closed) {
  std::string& identity = job.scene.cameras.at(id).identity;
  const std::string mark = fmt::format("; camera {}", id);
  if (identity.empty() || identity.ends_with(mark) == closed) return;
  identity = closed ? identity + mark : identity.substr(0, identity.size() - mark.size());
  job.writer.PostWithNext([id, identity](Connection& db) { WriteIdentity(db, id, identity); });
}

}  // namespace

void PinOtherCameras(Job& job, const std::vector<PhotoSource>& photos) {
  std::set<std::string_view> unknown;
  for (const PhotoSource& source : photos) unknown.insert(source.name);
  for (const auto& [name, cause] : job.reader.Call(&ReadSkipped)) unknown.erase(name);
  std::set<ImageId> listed;
  std::set<CameraId> cameras_of_listed;
  std::set<CameraId> cameras_of_others;
  for (const auto& [id, image] : job.scene.images) {
    const bool is_listed = unknown.erase(image.name) > 0;
    if (is_listed) listed.insert(id);
    (is_listed ? cameras_of_listed : cameras_of_others).insert(image.camera);
  }
  const bool frees = unknown.empty() && !job.request.colmap.existing_camera &&
                     std::ranges::any_of(job.request.options, [](auto& option) {
                       return OptionNamed(option.first).group == OptionGroup::kCameras;
                     });
  for (auto& [id, image] : job.scene.images) {
    const bool pinned = !frees || !listed.contains(id);
    if (!image.origin || std::exchange(image.origin->camera_pinned, pinned) == pinned) continue;
    job.writer.PostWithNext(
        [its_id = id, record = image](Connection& db) { WriteImage(db, its_id, record); });
  }
  // A new photo joins only a camera of the photos that it is listed with.
  for (const auto& [id, record] : job.scene.cameras) {
    if (!cameras_of_listed.contains(id)) {
      SetClosed(job, id, true);
    } else if (frees && !cameras_of_others.contains(id)) {
      SetClosed(job, id, false);
    }
  }
}

}  // namespace tiepoint
