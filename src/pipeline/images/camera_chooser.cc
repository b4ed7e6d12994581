#include "pipeline/images/camera_chooser.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "geometry/cameras/camera_model.h"
#include "pipeline/images/given_camera.h"

namespace tiepoint {
namespace {

std::string FolderOfPhotoName(const std::string& name) {
  return std::filesystem::path(name).parent_path();
}

// Returns what the photos that share this one's camera have in common, in words.
std::string DescribeCameraSharingGroup(CameraSharing sharing, const std::string& name,
                                       const ImageOrigin& origin) {
  using enum CameraSharing;
  const bool is_named = !origin.camera_name.empty();
  if (sharing == kSingle) return "all photos";
  if (sharing == kImage || (sharing == kExif && !is_named)) return "photo " + name;
  std::string folder = "folder " + FolderOfPhotoName(name);
  if (sharing == kFolder) return folder;
  std::string shared = is_named ? origin.camera_name : folder;
  if (is_named || origin.exif_focal_px)
    shared += fmt::format(" ({:.0f} px)", origin.exif_focal_px.value_or(0));
  if (origin.digital_zoom != 1) shared += fmt::format(" zoom {}", origin.digital_zoom);
  return shared;
}

std::string CameraTagsWithoutDigitalZoom(const ImageOrigin& origin) {
  return fmt::format("{} {}x{} {}", origin.camera_name, origin.width, origin.height,
                     origin.exif_focal_px.value_or(0));
}

bool HaveSameImageSize(const auto& camera_or_origin, const ImageOrigin& origin) {
  return camera_or_origin.width == origin.width && camera_or_origin.height == origin.height;
}

}  // namespace

CameraChooser::CameraChooser(CameraAssignmentRules rules, Store& store)
    : rules_(std::move(rules)), store_(store) {
  for (const auto& [id, record] : store.catalog().cameras)
    cameras_by_sharing_key_.emplace(record.sharing_key, id);
  const std::map<ImageId, ImageRecord>& images = store.catalog().images;
  if (std::ranges::none_of(images,
                           [](const auto& entry) { return entry.second.own_camera.has_value(); }))
    return;
  for (const auto& [id, image] : images) {
    own_cameras_by_name_.emplace(image.name, image.own_camera);
    std::optional<Camera>& shared =
        own_cameras_by_folder_.emplace(FolderOfPhotoName(image.name), image.own_camera)
            .first->second;
    if (shared != image.own_camera) shared.reset();
  }
}

std::optional<Camera> CameraChooser::OwnCameraOf(const std::string& name,
                                                 const ImageOrigin& origin) const {
  if (own_cameras_by_name_.empty()) return std::nullopt;
  std::optional<Camera> own;
  if (const auto stored = own_cameras_by_name_.find(name); stored != own_cameras_by_name_.end()) {
    own = stored->second;
  } else if (const auto of_folder = own_cameras_by_folder_.find(FolderOfPhotoName(name));
             of_folder != own_cameras_by_folder_.end() && !rules_.are_options_for_new_photos) {
    own = of_folder->second;
  }
  return own && HaveSameImageSize(*own, origin) ? own : std::nullopt;
}

bool CameraChooser::FollowsIntrinsicsOfOptions(const std::string& name,
                                               const ImageOrigin& origin) const {
  const RigFileCamera* in_rig = rules_.rig_file.CameraOf(name);
  return (in_rig == nullptr || !in_rig->model) && !OwnCameraOf(name, origin) &&
         (rules_.options.is_model_named || origin.projection != PhotoProjection::kEquirectangular);
}

// Returns the text that all photos of one camera have in common. It is stored, so a change to its
// wording gives the photos a new camera, which is calibrated anew.
std::string CameraChooser::SharingKeyOf(const CameraOptions& options, const std::string& name,
                                        const ImageOrigin& origin) const {
  const RigFileCamera* in_rig = rules_.rig_file.CameraOf(name);
  return fmt::format("{}; {}x{}; {} {}",
                     in_rig != nullptr ? "prefix " + in_rig->image_prefix
                                       : DescribeCameraSharingGroup(options.sharing, name, origin),
                     origin.width, origin.height, InfoOf(options.model).name,
                     fmt::join(options.params, ","));
}

bool CameraChooser::ImageKeepsForeignCamera(const ImageRecord& image,
                                            const ImageOrigin& origin) const {
  const CameraRecord& record = store_.catalog().cameras.at(image.camera);
  const bool is_resized = !image.origin || !HaveSameImageSize(*image.origin, origin);
  if (is_resized && !HaveSameImageSize(record.camera, origin)) return false;
  if (record.shares_rig) return true;
  return !rules_.replaces_foreign_cameras &&
         (record.is_from_other_program || !image.origin || image.origin->camera_edited ||
          image.origin->camera_pinned);
}

void CameraChooser::AllowSharingOfForeignCameras(const ReadImageOriginByName& read_origin) {
  if (!rules_.may_share_foreign_cameras) return;
  std::map<CameraId, std::vector<const std::string*>> names;
  for (const auto& [id, image] : store_.catalog().images) {
    if (store_.catalog().cameras.at(image.camera).sharing_key.empty())
      names[image.camera].push_back(&image.name);
  }
  std::multimap<std::string, CameraId> offered;
  for (const auto& [camera, its_names] : names) {
    // A camera with one image may be meant for that photo alone.
    if (its_names.size() == 1 && names.size() > 1) continue;
    std::optional<ImageOrigin> origin;
    const auto readable = std::ranges::find_if(its_names, [&](const std::string* name) {
      return (origin = read_origin(*name)).has_value();
    });
    const Camera& its = store_.catalog().cameras.at(camera).camera;
    if (!origin || !HaveSameImageSize(its, *origin)) continue;
    offered.emplace(SharingKeyOf(rules_.options, **readable, *origin), camera);
  }
  for (const auto& [sharing_key, camera] : offered) {
    if (offered.count(sharing_key) == 1) cameras_by_sharing_key_.emplace(sharing_key, camera);
  }
}

CameraId CameraChooser::CameraFor(const std::string& name, const ImageOrigin& origin) {
  const std::string sharing_key = SharingKeyOf(OptionsFor(name, origin), name, origin);
  const auto known = cameras_by_sharing_key_.find(sharing_key);
  if (known != cameras_by_sharing_key_.end()) return known->second;
  CameraRecord record = PriorFor(name, origin);
  record.sharing_key = sharing_key;
  CameraId id = 0;
  store_.DeferUntilNextChange([&] { id = store_.AddCamera(record); });
  cameras_by_sharing_key_.emplace(sharing_key, id);
  return id;
}

// Returns the options for a photo. What is said of fewer photos goes before what is said of all,
// and the intrinsics of the options are dropped if they are for another size.
CameraOptions CameraChooser::OptionsFor(const std::string& name, const ImageOrigin& origin) const {
  CameraOptions options = rules_.options;
  const RigFileCamera* in_rig = rules_.rig_file.CameraOf(name);
  if (in_rig != nullptr && in_rig->model)
    return {options.sharing, *in_rig->model, in_rig->params, {}};
  if (const std::optional<Camera> own = OwnCameraOf(name, origin))
    return {options.sharing, own->model, own->params, {}};
  if (const auto known = rules_.known_cameras.find(name); known != rules_.known_cameras.end())
    return {options.sharing, known->second.model, known->second.params, {}};
  if (!options.is_model_named && origin.projection == PhotoProjection::kEquirectangular)
    return {options.sharing, CameraModel::kEquirectangular, {}, {}};
  if (options.params.empty()) return options;
  const ImageSize size{origin.width, origin.height};
  const bool fits = sizes_with_given_intrinsics_ ? sizes_with_given_intrinsics_->contains(size)
                                                 : WhyIntrinsicsDoNotFitSize(options, size).empty();
  if (!fits) options.params.clear();
  return options;
}

CameraRecord CameraChooser::PriorFor(const std::string& name, const ImageOrigin& origin) const {
  std::optional<double> focal_px = origin.exif_focal_px;
  // A camera that states one focal length at two digital zooms leaves the zoom out of it.
  const auto zooms = digital_zooms_by_exif_tags_.find(CameraTagsWithoutDigitalZoom(origin));
  if (focal_px && zooms != digital_zooms_by_exif_tags_.end() && zooms->second.size() > 1)
    *focal_px *= origin.digital_zoom;
  const CameraOptions options = OptionsFor(name, origin);
  CameraRecord record;
  record.camera = PriorCamera(options.model, origin.width, origin.height, focal_px);
  if (focal_px) record.prior_source = FocalSource::kExif;
  if (IsSpherical(options.model)) record.prior_source = FocalSource::kUser;
  if (!options.params.empty()) {
    record.camera.params = options.params;
    record.camera.focal_known = true;
    record.prior_source = FocalSource::kUser;
  }
  record.focal_source = record.prior_source;
  record.prior_params = record.camera.params;
  return record;
}

void CameraChooser::LearnZoomOfPhoto(const ImageOrigin& origin) {
  digital_zooms_by_exif_tags_[CameraTagsWithoutDigitalZoom(origin)].insert(origin.digital_zoom);
}

std::set<ImageSize> CameraChooser::LearnSizesOfPhotos(std::set<ImageSize> sizes) {
  if (rules_.options.params.empty()) return {};
  const std::set<ImageSize> fitting = SizesThatBestFitGivenIntrinsics(rules_.options, sizes);
  sizes_with_given_intrinsics_ = fitting;
  std::erase_if(sizes, [&](ImageSize size) { return fitting.contains(size); });
  return sizes;
}

}  // namespace tiepoint
