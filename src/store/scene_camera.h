#pragma once

#include "database/cameras.h"
#include "multiview/alignment/scene.h"

namespace tiepoint {

// Returns a stored camera as alignment takes it.
inline SceneCamera SceneCameraOf(const CameraRecord& record) {
  return {.camera = record.camera,
          .is_fixed = record.focal_source == FocalSource::kUser,
          .is_focal_from_exif = record.focal_source == FocalSource::kExif};
}

}  // namespace tiepoint
