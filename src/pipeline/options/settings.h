#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "pairing/options.h"
#include "tiepoint/camera.h"
#include "tiepoint/options.h"
#include "video/video.h"

namespace tiepoint {

// Which photos share a camera. Photos of different sizes never do.
enum class CameraSharing : std::uint8_t {
  kAuto,  // Those with one camera, focal length and zoom; per folder if they name no camera.
  kSingle,
  kFolder,
  kImage,
  kExif,  // As kAuto, but a photo that names no camera has its own, as in COLMAP.
};

struct ImageSize {
  int width = 0;
  int height = 0;

  auto operator<=>(const ImageSize&) const = default;
};

struct CameraOptions {
  CameraSharing sharing = CameraSharing::kAuto;
  CameraModel model = CameraModel::kSimpleRadial;
  std::vector<double> params;     // Empty to take the focal length from EXIF or the matches.
  std::optional<ImageSize> size;  // The size that `params` are for, if the user says.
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
