#include "pipeline/poses/known_pose_source.h"

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"
#include "export/poses/pose_file.h"
#include "pipeline/poses/foreign_names.h"

namespace tiepoint {
namespace {

struct ResolvedPoses {
  KnownPosesByImage by_image;
  // This describes the first camera that has another shape than its photo.
  std::string unsuited_camera;
};

ResolvedPoses PosesOfImages(std::span<const KnownPose> poses, const Catalog& catalog,
                            const std::filesystem::path& photo_folder, const std::string& title) {
  std::vector<std::string> names(poses.size());
  std::ranges::transform(poses, names.begin(), &KnownPose::name);
  const auto are_equal = [&](std::size_t a, std::size_t b) {
    return poses[a].pose == poses[b].pose;
  };
  ResolvedPoses resolved;
  for (const auto& [id, index] :
       MatchForeignNames(names, are_equal, catalog, photo_folder, title)) {
    KnownPoseRecord& record = resolved.by_image[id] = {poses[index].pose};
    const std::optional<Camera>& camera = poses[index].camera;
    if (!camera) continue;
    const Camera& stored = catalog.CameraOf(id);
    record.camera = CameraForPhoto(*camera, stored.width, stored.height);
    if (record.camera || !resolved.unsuited_camera.empty()) continue;
    resolved.unsuited_camera =
        fmt::format("{} is {}x{}, but its camera there is {}x{}", catalog.images.at(id).name,
                    stored.width, stored.height, camera->width, camera->height);
  }
  return resolved;
}

}  // namespace

KnownPoseSource::KnownPoseSource(const KnownPoseOptions& options, const OptionValues& given,
                                 std::optional<std::vector<KnownPose>> in_memory)
    : title_(options.file.empty() ? "poses" : options.file.string()),
      asks_for_refinement_(options.are_refined && given.contains("refine-poses")) {
  std::error_code unreachable;
  if (in_memory) {
    for (KnownPose& known : *in_memory)
      WithErrorSubject("poses: " + ShortenedForMessage(known.name),
                       [&] { NormalizeAndCheck(known); });
    poses_ = std::move(in_memory);
  } else if (options.file.empty()) {
    if (given.contains("poses")) poses_.emplace();
  } else if (given.contains("poses") || std::filesystem::exists(options.file, unreachable)) {
    poses_ = ReadPoseFile(options.file);
  } else {
    is_file_gone_ = true;
  }
}

KnownPosesByImage KnownPoseSource::Resolve(
    const Catalog& catalog, const std::function<std::filesystem::path()>& read_photo_folder,
    Progress& progress) const {
  ResolvedPoses resolved{poses_ ? KnownPosesByImage() : catalog.known_poses, {}};
  if (poses_ && !poses_->empty())
    resolved = PosesOfImages(*poses_, catalog, read_photo_folder(), title_);
  const std::size_t count = resolved.by_image.size();
  if (is_file_gone_ && count == 0)
    Fail("{}: no such file or folder; give --poses again, or --reset poses", title_);
  if (asks_for_refinement_ && count == 0) Fail<OptionError>("refine-poses goes with --poses");
  if (is_file_gone_)
    progress.Notice(fmt::format("{} is gone, so the database's copy of the poses is used", title_));
  if (!poses_ || count == 0 || resolved.by_image == catalog.known_poses)
    return std::move(resolved.by_image);
  progress.Notice(fmt::format("{}: {} of its {} pose(s) belong to the {} images", title_, count,
                              poses_->size(), catalog.images.size()));
  if (!resolved.unsuited_camera.empty()) {
    progress.Warning(
        fmt::format("{}: {}; such intrinsics are not used", title_, resolved.unsuited_camera));
  }
  return std::move(resolved.by_image);
}

}  // namespace tiepoint
