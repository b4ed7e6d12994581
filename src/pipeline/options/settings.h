#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "pairing/options.h"
#include "tiepoint/camera.h"
#include "tiepoint/options.h"
#include "video/options.h"

namespace tiepoint {

// Says which photos share a camera. Photos of different sizes never do.
enum class CameraSharing : std::uint8_t {
  // Photos share a camera if EXIF gives them one body, focal length and zoom. Those that name no
  // camera share one for each folder.
  kAuto,
  kSingle,
  kFolder,
  kImage,
  // This is like kAuto, but a photo that names no camera has its own, as in COLMAP.
  kExif,
};

struct ImageSize {
  int width = 0;
  int height = 0;

  auto operator<=>(const ImageSize&) const = default;
};

struct CameraOptions {
  CameraSharing sharing = CameraSharing::kAuto;
  CameraModel model = CameraModel::kSimpleRadial;
  // These are the given intrinsics. Without them, the focal length comes from EXIF or the matches.
  std::vector<double> params;
  // This is the size of the photos that `params` are for, if the user says.
  std::optional<ImageSize> size;
  // Without this, `model` is only the default, and a photo that is tagged as a panorama has
  // another.
  bool is_model_named = false;
  // This is the absolute path of the rig file, or empty.
  std::filesystem::path rig_file = {};
};

// Says which photos of a folder are used, and which of their pixels. Each path is absolute or
// empty.
struct PhotoSelectionOptions {
  std::filesystem::path image_list = {};
  std::filesystem::path masks = {};
  // These are the exact names of an image list that was given in memory, if there is one.
  std::set<std::string> listed_names = {};
};

struct KnownPoseOptions {
  // This is absolute. It is empty if there are no known poses, or if they were given in memory.
  std::filesystem::path file = {};
  bool are_refined = false;
};

// How pairing reads the images' position priors.
struct PositionPriorOptions {
  // Without this, a prior that names no frame is Cartesian. COLMAP 3.8 does not store the frame.
  bool priors_are_gps = true;
  bool ignores_altitude = false;
  // Images that are farther apart than this are not paired.
  double max_distance_m = std::numeric_limits<double>::infinity();
};

// Every option that can change a result. The device and the number of threads cannot.
struct PipelineSettings {
  PhotoSelectionOptions photos;
  // This is the absolute path of the folder for the clips' frames, or empty for the default one.
  std::filesystem::path frames;
  VideoOptions video;
  FeatureOptions extraction;
  // This is the identity of the extractor that makes learned features.
  std::string extractor;
  CameraOptions cameras;
  KnownPoseOptions poses;
  PairingOptions pairing;
  MatchOptions match;
  VerifyOptions verify;
  bool still_background = true;
  bool second_look = true;
  bool guided = true;
  bool view_graph = true;
  // These two are absolute. Each is empty if there is no list, or if it was given in memory.
  std::filesystem::path exclude_pairs;
  std::filesystem::path keep_pairs;
  // About this many observations of each image are published, or all verified inliers if it is 0.
  int tie_points = 3500;
  bool refines_principal_points = true;
};

}  // namespace tiepoint
