#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "pipeline/options/rig_file.h"
#include "pipeline/options/settings.h"
#include "store/store.h"

namespace tiepoint {

// What decides an image's camera, besides its photo.
struct CameraAssignmentRules {
  CameraOptions options = {};
  // With this the options also replace cameras that another program made, changed or chose.
  bool replaces_foreign_cameras = false;
  // With this a new photo may join a camera that another program made for photos like it.
  bool may_share_foreign_cameras = true;
  // If this is set, every new image gets this camera and stays pinned to it.
  std::optional<CameraId> camera_for_new_images = {};
  // These intrinsics came with known poses. They count as given, for the photos of these names.
  std::map<std::string, Camera> known_cameras = {};
  // The photos of each of its prefixes share one camera, with any intrinsics that it gives.
  RigFile rig_file = {};
  // Without this, a new photo takes the own camera of the images in its folder, if they have one.
  bool are_options_for_new_photos = false;
};

// Finds the camera for a photo under some rules, and adds cameras as they are needed.
class CameraChooser {
 public:
  // Returns what a photo's files tell, by its name, or nothing if it cannot be read.
  using ReadImageOriginByName = std::function<std::optional<ImageOrigin>(const std::string&)>;

  CameraChooser(CameraAssignmentRules rules, Store& store);

  const CameraAssignmentRules& rules() const { return rules_; }

  // Tells whether the image stays with a camera that another program made, changed or chose for it,
  // now that its photo is as `origin` says.
  bool ImageKeepsForeignCamera(const ImageRecord& image, const ImageOrigin& origin) const;

  // Lets new photos join the cameras that another program made for photos like them. Only a photo
  // can tell what the images of such a camera have in common, so this reads one of each.
  void AllowSharingOfForeignCameras(const ReadImageOriginByName& read_origin);

  // Notes a photo's digital zoom. Only all photos together tell which cameras leave that out of the
  // focal length.
  void LearnZoomOfPhoto(const ImageOrigin& origin);

  // Learns which of the photos' sizes the given intrinsics are for, and returns the others. Until
  // then, each photo is judged by itself.
  std::set<ImageSize> LearnSizesOfPhotos(std::set<ImageSize> sizes);

  // Returns the camera for a photo. A new one is stored together with the store's next change.
  CameraId CameraFor(const std::string& name, const ImageOrigin& origin);

  // Returns the record that a new camera for this photo would have, without its sharing key.
  CameraRecord PriorFor(const std::string& name, const ImageOrigin& origin) const;

  // Returns ImageRecord::own_camera for a photo, which may be new.
  std::optional<Camera> OwnCameraOf(const std::string& name, const ImageOrigin& origin) const;

  // Tells whether the model and the parameters of the options are for this photo.
  bool FollowsIntrinsicsOfOptions(const std::string& name, const ImageOrigin& origin) const;

 private:
  std::string SharingKeyOf(const CameraOptions& options, const std::string& name,
                           const ImageOrigin& origin) const;
  CameraOptions OptionsFor(const std::string& name, const ImageOrigin& origin) const;

  CameraAssignmentRules rules_;
  Store& store_;
  std::map<std::string, CameraId> cameras_by_sharing_key_;
  // These have the own camera of each stored image, and of each folder whose images agree on one.
  // Both are empty if no image has one.
  std::map<std::string, std::optional<Camera>> own_cameras_by_name_;
  std::map<std::string, std::optional<Camera>> own_cameras_by_folder_;
  std::optional<std::set<ImageSize>> sizes_with_given_intrinsics_;
  // This has the digital zooms that occur with each combination of a camera's other EXIF tags.
  std::map<std::string, std::set<double>> digital_zooms_by_exif_tags_;
};

}  // namespace tiepoint
