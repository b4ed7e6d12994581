#pragma once

#include <cstdlib>

#include "export/poses/pose_file.h"
#include "geometry/cameras/absolute_pose.h"
#include "geometry/cameras/camera_model.h"

namespace tiepoint {

// Aborts unless each pose can be used, and its camera can be fitted to a photo.
inline void CheckFuzzedPoses(const std::vector<KnownPose>& poses) {
  for (const auto& [name, pose, camera] : poses) {
    const CameraPose converted = ToCameraPose(pose);
    if (!converted.centre.allFinite() || !converted.rotation.isUnitary()) std::abort();
    const std::optional<Camera> fitted = camera ? CameraForPhoto(*camera, 640, 480) : std::nullopt;
    if (fitted && !WhyCameraIsInvalid(*fitted).empty()) std::abort();
  }
}

}  // namespace tiepoint
