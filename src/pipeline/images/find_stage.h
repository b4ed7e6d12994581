#pragma once

// The find stage: a folder, an image list and masks in, the photos to work on out.

#include <functional>

#include "pipeline/images/photo_source.h"
#include "store/store.h"
#include "tiepoint/progress.h"

namespace tiepoint {

// The folder of photos that a user named, as part of the folder that image names are relative to.
struct PhotoLocation {
  std::filesystem::path as_given;
  std::filesystem::path root;
  // The names of its photos begin with this. It is empty, or ends with a slash.
  std::string subfolder = {};
};

// Takes the `given` folder as the root, unless it lies within the stored one and that still holds
// stored photos. Within the folder that the stored frames were made from, the root is that folder.
PhotoLocation LocatePhotoFolder(const std::filesystem::path& given, Store& store,
                                Progress& progress);

struct FindStageInputs {
  PhotoLocation folder;
  PhotoSelectionOptions options = {};
  // With this the masks of the options are for every photo, even one whose image has its own.
  bool ignores_mask_path_overrides = false;
  // These are names as a user wrote them. If they are given, the options must have no image list.
  std::optional<std::vector<std::string>> new_image_list = {};
  // If this is set, the files whose names fail it are no part of the scene.
  std::function<bool(const std::string&)> is_in_scene = {};
  // This is a scan of the folder's root, if the job has one already.
  const PhotoFolderScan* scan = nullptr;
};

// Returns the photos with their masks. Throws if there are none, or if the list or the masks cannot
// be used.
PhotoFolderListing FindPhotos(const FindStageInputs& inputs, const Store& store,
                              Progress& progress);

// Records that the `photos` now take `new_masks`, together with the store's next change. If
// `masks_of_others` is given, the other images keep that folder, or the one that they have, as
// their own. Otherwise they too take the new masks.
void StoreChangedMaskPaths(const std::vector<PhotoSource>& photos,
                           const std::filesystem::path& new_masks,
                           const std::optional<std::filesystem::path>& masks_of_others,
                           Store& store);

}  // namespace tiepoint
