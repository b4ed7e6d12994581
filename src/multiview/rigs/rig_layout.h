#pragma once

// Which images are taken together, and by which cameras of which rigs.

#include <cstdint>
#include <optional>

#include "geometry/solvers/models.h"

namespace tiepoint {

// A camera's place in a rig of two or more.
struct SceneMount {
  std::uint32_t rig = 0;
  // This is its pose in the rig, if the user gave it. All rigs have one unit of length.
  std::optional<CameraPose> given = {};
};

// The part that an image has in a rig.
struct RigMembership {
  // The images of one instant share this number. The numbers should ascend with time.
  std::uint32_t frame = 0;
  // This is an index into the mounts. No frame has two images of one mount.
  std::uint32_t mount = 0;
};

}  // namespace tiepoint
