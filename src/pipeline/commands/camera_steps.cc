#include "pipeline/commands/camera_steps.h"

#include <fmt/format.h>

#include <set>

#include "pipeline/commands/stage_inputs.h"
#include "pipeline/images/foreign_frames.h"
#include "pipeline/images/own_cameras.h"
#include "pipeline/images/projection_check.h"
#include "pipeline/images/rig_stage.h"
#include "pipeline/request/request_options.h"
#include "pipeline/request/resolve_options.h"

namespace tiepoint {
namespace {

bool HaveIntrinsicsOptionsChanged(const Job& job) {
  const OptionValues now = ValuesOf(job.settings);
  const auto has_changed = [&](const std::string& name) {
    return job.earlier_options.contains(name) && job.earlier_options.at(name) != now.at(name);
  };
  return has_changed("camera-model") || has_changed("camera-params");
}

void ApplyIntrinsicsToAllImages(Job& job) {
  UpdateOwnCameras(
      {.is_meant = [](const std::string& /*name*/) { return true; }, .rig_file = job.rig_file},
      job.store);
}

// The options hold the intrinsics that were given last. Where those were for some photos only, a
// new folder is likely to be another camera's.
void WarnOfNewFolderTakingIntrinsics(const Job& job, const std::vector<PhotoSource>& photos) {
  const std::map<ImageId, ImageRecord>& images = job.store.catalog().images;
  const auto has_own_camera = [](const auto& entry) { return entry.second.own_camera.has_value(); };
  const CameraOptions& options = job.settings.cameras;
  if (options.params.empty() && !options.is_model_named) return;
  if (std::ranges::none_of(images, has_own_camera)) return;
  std::set<std::filesystem::path> folders;
  for (const auto& [id, image] : images)
    folders.insert(std::filesystem::path(image.name).parent_path());
  for (const PhotoSource& source : photos) {
    const RigFileCamera* in_rig = job.rig_file.CameraOf(source.name);
    if ((in_rig != nullptr && in_rig->model) ||
        folders.contains(std::filesystem::path(source.name).parent_path()))
      continue;
    return job.progress.Warning(fmt::format(
        "the photos of a new folder, such as {}, get the intrinsics that were last given for "
        "other photos; give `extract` that folder with its own --camera-model and --camera-params, "
        "or with --reset for them",
        source.name));
  }
}

}  // namespace

void LimitIntrinsicsToSelectedPhotos(Job& job, const std::string& subfolder,
                                     const std::vector<PhotoSource>& photos) {
  const JobRequest& request = job.request;
  // The stand-in pins the other images to their cameras instead.
  if (request.stand_in.adds_photos) return;
  if (!SetsIntrinsicsOptions(request)) return WarnOfNewFolderTakingIntrinsics(job, photos);
  const bool gives_list = request.lists.image_list || (request.options.contains("image-list") &&
                                                       !job.settings.photos.image_list.empty());
  if (!gives_list && subfolder.empty()) return ApplyIntrinsicsToAllImages(job);
  std::set<std::string_view> names;
  for (const PhotoSource& source : photos) names.insert(source.name);
  UpdateOwnCameras({.is_meant =
                        [&](const std::string& name) {
                          return gives_list ? names.contains(name) : name.starts_with(subfolder);
                        },
                    .have_options_changed = HaveIntrinsicsOptionsChanged(job),
                    .rig_file = job.rig_file},
                   job.store);
}

void AssignCamerasAndRigs(Job& job) {
  const JobRequest& request = job.request;
  const bool selects_photos = CommandTakesOptionGroup(request.command, OptionGroup::kPhotos);
  if (!selects_photos && SetsIntrinsicsOptions(request)) ApplyIntrinsicsToAllImages(job);
  const CameraAssignmentInputs inputs = CameraAssignmentInputsOf(job);
  // A shard has only some of each frame's photos, and leaves the rigs to `merge`.
  if (request.shard) return AssignCameras(inputs, job.store, job.progress);
  job.RunAndCommitOnError([&] { RequireRigFileFitsPhotos(job.rig_file, job.store, job.progress); });
  if (inputs.rules.replaces_foreign_cameras && request.options.contains("rig"))
    DissolveForeignRigsOfPrefixes(job.rig_file, job.store);
  AssignCameras(inputs, job.store, job.progress);
  WarnOfFeaturesForOtherProjection(inputs.rules, job.recipes, job.store, job.progress);
  job.RunAndCommitOnError([&] { AssignRigs(job.rig_file, job.store, job.progress); });
  CompleteFramesOfForeignRigs(job.store);
}

}  // namespace tiepoint
