#include "pipeline/images/rig_stage.h"

#include <Eigen/Geometry>
#include <algorithm>

#include "base/fail.h"
#include "base/text.h"
#include "base/text_file.h"
#include "base/unicode.h"
#include "geometry/cameras/camera_model.h"
#include "pipeline/images/given_camera.h"
#include "store/read_model.h"

namespace tiepoint {
namespace {

// The images of each of a file's cameras that has any, in the order of the file and of their names.
using ImagesByRigCamera = std::map<const RigFileCamera*, std::vector<ImageId>>;

// An image that is left out counts for no camera, or a mapper would place it with its frame.
ImagesByRigCamera GroupImagesByPrefix(const RigFile& file, const Catalog& catalog) {
  ImagesByRigCamera groups;
  if (file.cameras.empty()) return groups;
  for (const ImageId id : catalog.ImagesWithFeatures()) {
    if (const RigFileCamera* camera = file.CameraOf(catalog.images.at(id).name))
      groups[camera].push_back(id);
  }
  return groups;
}

std::string DescribeRigCamera(const RigFile& file, const RigFileCamera& camera) {
  return fmt::format("{}: prefix \"{}\"", file.title, ShortenedForMessage(camera.image_prefix));
}

// An off-centre principal point only gets a warning, since the file cannot say that it is a crop's.
void RequireRigCameraFitsPhotos(const std::string& title, const RigFileCamera& camera,
                                const std::vector<ImageId>& ids, const Catalog& catalog,
                                Progress& progress) {
  const Camera& first = catalog.CameraOf(ids.front());
  for (const ImageId id : ids) {
    const Camera& other = catalog.CameraOf(id);
    if (other.width == first.width && other.height == first.height) continue;
    Fail("{}: one camera cannot have taken both {} ({}x{}) and {} ({}x{})", title,
         catalog.images.at(ids.front()).name, first.width, first.height, catalog.images.at(id).name,
         other.width, other.height);
  }
  if (!camera.model || camera.params.empty()) return;
  const ImageSize size{first.width, first.height};
  CameraOptions options{.model = *camera.model, .params = camera.params, .size = size};
  if (const std::string cause = WhyIntrinsicsDoNotFitSize(options, size); !cause.empty()) {
    Fail("{}: its parameters for {} ({}) cannot be right for photos of {}x{}: {}", title,
         Name(options.model), InfoOf(options.model).parameters, size.width, size.height,
         cause.substr(0, cause.find("; is --")));
  }
  options.size.reset();
  if (WhyIntrinsicsDoNotFitSize(options, size).empty()) return;
  progress.Warning(
      fmt::format("{}: its principal point is far from the centre of its photos, which are "
                  "{}x{}; the parameters may be for another size",
                  title, size.width, size.height));
}

// Returns the pose of a camera in the axes of another camera of its rig, if the file gives both.
std::optional<AbsolutePose> PoseRelativeToRigCamera(const RigFileCamera& camera,
                                                    const RigFileCamera& reference) {
  if (reference.is_reference) return camera.cam_from_rig;
  if (!camera.cam_from_rig || !reference.cam_from_rig) return std::nullopt;
  const auto rotation_of = [](const AbsolutePose& pose) {
    return Eigen::Quaterniond(pose.rotation[0], pose.rotation[1], pose.rotation[2],
                              pose.rotation[3]);
  };
  const Eigen::Quaterniond q =
      rotation_of(*camera.cam_from_rig) * rotation_of(*reference.cam_from_rig).conjugate();
  const Eigen::Vector3d t = Eigen::Vector3d(camera.cam_from_rig->translation.data()) -
                            q * Eigen::Vector3d(reference.cam_from_rig->translation.data());
  return AbsolutePose{{q.w(), q.x(), q.y(), q.z()}, {t.x(), t.y(), t.z()}};
}

class RigStage {
 public:
  RigStage(const RigFile& file, const Catalog& catalog, Progress& progress)
      : file_(file),
        catalog_(catalog),
        progress_(progress),
        images_(GroupImagesByPrefix(file, catalog)) {}

  std::vector<ConfiguredRig> Run() {
    std::map<std::size_t, std::vector<const RigFileCamera*>> cameras_by_rig;
    for (const auto& [camera, ids] : images_) cameras_by_rig[camera->rig].push_back(camera);
    std::vector<ConfiguredRig> rigs;
    for (const auto& [index, cameras] : cameras_by_rig) {
      if (cameras.size() < 2) continue;
      const std::string title = fmt::format("{}: rig {}", file_.title, index + 1);
      if (std::ranges::any_of(
              cameras, [&](const RigFileCamera* camera) { return IsInForeignRig(camera); })) {
        progress_.Warning(title +
                          " is not used, since another program has put its photos in a rig; `run "
                          "--force` with --rig replaces that one");
        continue;
      }
      const ConfiguredRig& added =
          rigs.emplace_back(ConfiguredRig{RigOfCameras(cameras), FramesOfCameras(cameras)});
      if (std::ranges::all_of(added.frames,
                              [](const auto& images) { return images.size() == 1; })) {
        progress_.Warning(
            title +
            " has no frame of several photos; their names must be equal after the prefixes");
      }
    }
    return rigs;
  }

 private:
  bool IsInForeignRig(const RigFileCamera* camera) const {
    return std::ranges::any_of(images_.at(camera),
                               [&](ImageId id) { return catalog_.CameraRecordOf(id).shares_rig; });
  }

  // Returns the one camera that the prefix's images have, and that no other prefix has.
  CameraId ClaimStoredCameraOf(const RigFileCamera* camera) {
    const std::vector<ImageId>& ids = images_.at(camera);
    const CameraId stored = catalog_.images.at(ids.front()).camera;
    const bool is_one = std::ranges::all_of(
        ids, [&](ImageId id) { return catalog_.images.at(id).camera == stored; });
    if (is_one && claimed_cameras_.insert(stored).second) return stored;
    Fail(
        "{}: its photos need one camera of their own, but keep those that another program or "
        "earlier options gave them; `run --force` with --rig and --camera-model replaces those",
        DescribeRigCamera(file_, *camera));
  }

  // If the reference has no photos, the first camera with a known pose takes its place.
  Rig RigOfCameras(const std::vector<const RigFileCamera*>& cameras) {
    const RigFileCamera* reference = std::ranges::max(cameras, {}, [](const RigFileCamera* camera) {
      return std::pair(camera->is_reference, camera->cam_from_rig.has_value());
    });
    Rig rig{ClaimStoredCameraOf(reference)};
    for (const RigFileCamera* camera : cameras) {
      if (camera == reference) continue;
      rig.other_cameras.push_back(
          {ClaimStoredCameraOf(camera), PoseRelativeToRigCamera(*camera, *reference)});
    }
    std::ranges::sort(rig.other_cameras, {}, &RigCamera::camera);
    return rig;
  }

  std::vector<std::vector<ImageId>> FramesOfCameras(
      const std::vector<const RigFileCamera*>& cameras) const {
    std::map<std::string, std::vector<ImageId>, decltype(&NaturalLess)> by_suffix(&NaturalLess);
    for (const RigFileCamera* camera : cameras) {
      for (const ImageId id : images_.at(camera))
        by_suffix[ToNfc(catalog_.images.at(id).name).substr(camera->image_prefix.size())].push_back(
            id);
    }
    std::vector<std::vector<ImageId>> frames;
    frames.reserve(by_suffix.size());
    for (auto& [suffix, ids] : by_suffix) frames.push_back(std::move(ids));
    return frames;
  }

  const RigFile& file_;
  const Catalog& catalog_;
  Progress& progress_;
  ImagesByRigCamera images_;
  std::set<CameraId> claimed_cameras_;
};

// Tells whether an image has other intrinsics than the file gives, though no other program chose
// them.
bool LacksIntrinsicsOfRigCamera(const ImageRecord& image, const RigFileCamera& camera,
                                const Catalog& catalog) {
  const CameraRecord& stored = catalog.cameras.at(image.camera);
  const std::optional<ImageOrigin>& origin = image.origin;
  if (!camera.model || stored.shares_rig || stored.is_from_other_program || !origin ||
      origin->is_added_by_other_program() || origin->camera_edited || origin->camera_pinned)
    return false;
  if (stored.camera.model != *camera.model) return true;
  if (!camera.params.empty()) return stored.prior_params != camera.params;
  return stored.prior_source == FocalSource::kUser && !IsSpherical(*camera.model);
}

bool IsRigFileApplied(const RigFile& file, const ReadModel& database) {
  const Catalog& catalog = database.catalog();
  for (const auto& [camera, ids] : GroupImagesByPrefix(file, catalog)) {
    for (const ImageId id : ids) {
      if (LacksIntrinsicsOfRigCamera(catalog.images.at(id), *camera, catalog)) return false;
    }
  }
  std::vector<Rig> own;
  for (const auto& [id, rig] : database.Rigs().rigs) {
    if (!rig.other_cameras.empty() && !catalog.cameras.at(rig.reference_camera).shares_rig)
      own.push_back(rig);
  }
  Progress silent;
  try {
    return std::ranges::is_permutation(own, RigStage(file, catalog, silent).Run(), {}, {},
                                       &ConfiguredRig::rig);
  } catch (const Error&) {
    // The prefixes do not have their cameras yet.
    return false;
  }
}

}  // namespace

void RequireRigFileFitsPhotos(const RigFile& file, const Store& store, Progress& progress) {
  if (file.cameras.empty()) return;
  const Catalog& catalog = store.catalog();
  const ImagesByRigCamera groups = GroupImagesByPrefix(file, catalog);
  const std::vector<ImageId> all = catalog.ImagesWithFeatures();
  if (groups.empty() && !all.empty()) {
    Fail(
        "{}: no photo's name, such as {}, begins with one of its prefixes; correct them, or give "
        "--reset rig",
        file.title, catalog.images.at(all.front()).name);
  }
  for (const RigFileCamera& camera : file.cameras) {
    const std::string title = DescribeRigCamera(file, camera);
    if (groups.contains(&camera)) {
      RequireRigCameraFitsPhotos(title, camera, groups.at(&camera), catalog, progress);
    } else {
      progress.Warning(title + " has no photos, so its camera is left out of the rig");
    }
  }
}

void DissolveForeignRigsOfPrefixes(const RigFile& file, Store& store) {
  const Catalog& catalog = store.catalog();
  std::set<CameraId> wanted;
  for (const auto& [camera, ids] : GroupImagesByPrefix(file, catalog)) {
    for (const ImageId id : ids) {
      const CameraId stored = catalog.images.at(id).camera;
      if (catalog.cameras.at(stored).shares_rig) wanted.insert(stored);
    }
  }
  if (wanted.empty()) return;
  const auto is_wanted = [&](CameraId camera) { return wanted.contains(camera); };
  for (const auto& [id, rig] : store.Rigs().rigs) {
    if (is_wanted(rig.reference_camera) ||
        std::ranges::any_of(rig.other_cameras, is_wanted, &RigCamera::camera))
      store.DissolveForeignRig(id, rig);
  }
}

void AssignRigs(const RigFile& file, Store& store, Progress& progress) {
  store.PutOwnRigs(RigStage(file, store.catalog(), progress).Run());
}

std::vector<std::string> DescribeUnappliedRigFile(const ReadModel& database) {
  const std::string path = database.StoredOptions()["rig"];
  std::error_code unreachable;
  if (path.empty() || !std::filesystem::exists(path, unreachable)) return {};
  if (IsRigFileApplied(ParseRigFile(ReadTextFile(path, kMaxRigFileBytes), path), database))
    return {};
  return {fmt::format("{} has changed; `tiepoint match` applies it", path)};
}

}  // namespace tiepoint
