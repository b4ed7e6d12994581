#pragma once

// The rig file, which is COLMAP's rig configuration in JSON; see docs/rigs.md.

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "tiepoint/camera.h"
#include "tiepoint/model.h"

namespace tiepoint {

// What a rig file says of one camera.
struct RigFileCamera {
  // The names of the camera's photos begin with this. It is in Unicode's composed form.
  std::string image_prefix;
  // This counts the file's rigs from 0.
  std::size_t rig = 0;
  bool is_reference = false;
  std::optional<AbsolutePose> cam_from_rig = {};
  std::optional<CameraModel> model = {};
  // These are empty if they are not given, and they are given only with a model.
  std::vector<double> params = {};
};

struct RigFile {
  // Returns the camera with the longest prefix that the image's name begins with, or null.
  const RigFileCamera* CameraOf(std::string_view image_name) const;

  // This is what messages call the file.
  std::string title = {};
  // These are the cameras of all rigs, in the file's order. Each rig has exactly one reference.
  std::vector<RigFileCamera> cameras = {};
  // These keys of the cameras mean nothing, and may be misspelt.
  std::set<std::string> unknown_keys = {};
};

constexpr std::size_t kMaxRigFileBytes = 1 << 20;
constexpr std::size_t kMaxRigFileCameras = 1000;

// Parses the text of a rig file. Throws an Error that names the `title` and the entry at fault.
RigFile ParseRigFile(std::string_view text, const std::string& title);

// Returns JSON that ParseRigFile() reads as the same cameras. It has nothing else of the text.
std::string ToJson(const RigFile& file);

}  // namespace tiepoint
