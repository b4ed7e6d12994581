#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "pairing/options.h"
#include "tiepoint/camera.h"
#include "tiepoint/options.h"
#include "video/video.h"

namespace tiepoint {

// Which photos share a camera. Photos of different sizes never do.
enum class CameraSharing : std::uint8_t {
  kAuto,  // Those with one make, model and focal length; per folder if they name no camera.
  kSingle,
  kFolder,
  kImage,
};

struct CameraOptions {
  CameraSharing sharing = CameraSharing::kAuto;
  CameraModel model = CameraModel::kSimpleRadial;
  std::vector<double> params;  // Empty to take the focal length from EXIF or the matches.
};

// Everything that can change a result. The device and the number of threads cannot.
struct Settings {
  std::filesystem::path image_list;  // These three are absolute, or empty.
  std::filesystem::path masks;
  std::filesystem::path frames;
  VideoOptions video;
  FeatureOptions extraction;
  CameraOptions cameras;
  PairingOptions pairing;
  MatchOptions match;
  VerifyOptions verify;
  bool guided = true;
  bool view_graph = true;
};

}  // namespace tiepoint
