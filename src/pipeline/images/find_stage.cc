#include "pipeline/images/find_stage.h"

#include <algorithm>
#include <set>

#include "base/fail.h"
#include "base/file.h"
#include "base/frames_source.h"
#include "base/text.h"

namespace tiepoint {

namespace fs = std::filesystem;

namespace {

// Returns the path of `given` within `root` with a slash at its end, or an empty string if it is no
// subfolder of that. It may be a link to a folder elsewhere, or be reached through one.
std::string SubfolderWithin(const fs::path& root, const fs::path& given) {
  for (const fs::path& absolute : {fs::canonical(given), WithCanonicalParent(given)}) {
    const fs::path part = absolute.lexically_relative(root);
    if (IsSafeRelativePath(part.native())) return part.native() + '/';
  }
  return {};
}

}  // namespace

PhotoLocation LocatePhotoFolder(const fs::path& given, Store& store, Progress& progress) {
  const fs::path stored = store.PhotoFolder();
  std::error_code unusable;
  if (stored.empty() || !fs::is_directory(given, unusable)) return {given, given};
  const auto is_in_place = [&](const auto& entry) {
    return fs::exists(stored / entry.second.name, unusable);
  };
  PhotoLocation location{given, stored, SubfolderWithin(stored, given)};
  // A frames folder stands for the folder of its clips, but is no part of that even if it lies
  // there.
  const fs::path folder_of_clips = SourceFolderOfFrames(stored);
  if (location.subfolder.empty() && !folder_of_clips.empty() &&
      SourceFolderOfFrames(given).empty()) {
    location = {given, folder_of_clips, SubfolderWithin(folder_of_clips, given)};
  }
  if (location.subfolder.empty() || std::ranges::none_of(store.catalog().images, is_in_place))
    return {given, given};
  progress.Notice(
      fmt::format("{} is part of the photo folder {}{}", given.string(), location.root.string(),
                  location.root == stored ? ", which stays the mapper's image path" : ""));
  return location;
}

PhotoFolderListing FindPhotos(const FindStageInputs& inputs, const Store& store,
                              Progress& progress) {
  const fs::path& list = inputs.options.image_list;
  if (!list.empty() && !fs::exists(list)) {
    Fail("{}: no such file or folder; give --image-list again, or --reset image-list",
         list.string());
  }
  std::map<ImageId, ImageRecord> without_own_masks;
  if (inputs.ignores_mask_path_overrides) without_own_masks = store.catalog().images;
  for (auto& [id, image] : without_own_masks) image.mask_path_override.reset();
  PhotoFolderListing sources = FindPhotoSources(
      inputs.folder.root, inputs.options, store.name(),
      inputs.ignores_mask_path_overrides ? without_own_masks : store.catalog().images, inputs.scan);
  if (!sources.mask_problem.empty()) throw Error(sources.mask_problem);
  if (inputs.new_image_list) {
    KeepPhotosInImageList(ImageList("image_list", *inputs.new_image_list), inputs.folder.root,
                          store.catalog().images, sources);
  }
  const auto is_outside = [&](const auto& file) {
    return !file.name.starts_with(inputs.folder.subfolder) ||
           (inputs.is_in_scene && !inputs.is_in_scene(file.name));
  };
  std::erase_if(sources.photos, is_outside);
  std::erase_if(sources.unreadable, is_outside);
  if (sources.photos.empty() && sources.unreadable.empty())
    Fail("{}: it holds no readable photo", inputs.folder.as_given.string());
  if (!sources.unused_masks.empty()) {
    progress.Warning(fmt::format("{} mask(s) belong to no photo, such as {}",
                                 sources.unused_masks.size(), sources.unused_masks.front()));
  }
  return sources;
}

void StoreChangedMaskPaths(const std::vector<PhotoSource>& photos, const fs::path& new_masks,
                           const std::optional<fs::path>& masks_of_others, Store& store) {
  std::set<std::string_view> names;
  for (const PhotoSource& source : photos) names.insert(source.name);
  for (const auto& [id, image] : store.catalog().images) {
    std::optional<fs::path> mask_path_override;
    if (masks_of_others && !names.contains(image.name))
      mask_path_override = image.mask_path_override.value_or(*masks_of_others);
    if (mask_path_override == new_masks) mask_path_override.reset();
    if (mask_path_override == image.mask_path_override) continue;
    ImageRecord changed = image;
    changed.mask_path_override = mask_path_override;
    store.DeferUntilNextChange([&, its_id = id] { store.PutImage(its_id, changed); });
  }
}

}  // namespace tiepoint
