#pragma once

// Rigs and frames as plain values, in COLMAP's terms. Cameras, images, rigs and frames go by their
// ids in the database.

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "tiepoint/model.h"

namespace tiepoint {

// A camera of a rig, other than its reference camera.
struct RigCamera {
  std::int64_t camera = 0;
  // This takes a point from the reference camera's axes to this camera's. It is empty if unknown.
  std::optional<AbsolutePose> cam_from_rig = {};

  bool operator==(const RigCamera&) const = default;
};

// Cameras that are fixed to one another. A camera that is fixed to no other has a rig of its own.
struct Rig {
  std::int64_t reference_camera = 0;
  // These are in the order of their ids.
  std::vector<RigCamera> other_cameras = {};

  bool operator==(const Rig&) const = default;
};

// The images that a rig's cameras took at one moment. Any camera may be missing, even the
// reference.
struct RigFrame {
  std::int64_t rig = 0;
  // These are in the order of their ids.
  std::vector<std::int64_t> images = {};
};

// A database's rigs and frames by their ids. No camera is in two rigs, and no image in two frames.
struct RigsAndFrames {
  std::map<std::int64_t, Rig> rigs;
  std::map<std::int64_t, RigFrame> frames;
};

// A rig of several cameras that is yet to be stored, with the images of each of its frames.
struct ConfiguredRig {
  Rig rig;
  std::vector<std::vector<std::int64_t>> frames = {};
};

}  // namespace tiepoint
