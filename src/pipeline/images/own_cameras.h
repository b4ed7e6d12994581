#pragma once

// A camera model and parameters that are given with only some of the photos are for those alone.
// The other images keep theirs, in ImageRecord::own_camera.

#include <functional>

#include "pipeline/options/rig_file.h"
#include "store/store.h"

namespace tiepoint {

struct OwnCameraInputs {
  // This tells whether the options were given with the photo of this name.
  std::function<bool(const std::string&)> is_meant;
  // Without this, the options have their stored values, which the other images can go on following.
  bool have_options_changed = false;
  const RigFile& rig_file;
};

// Makes the images that are meant follow the options, and lets the others keep the model and any
// given parameters of their cameras. This is stored together with the store's next change.
void UpdateOwnCameras(const OwnCameraInputs& inputs, Store& store);

}  // namespace tiepoint
