#include "export/poses/pose_file.h"

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <cmath>

#include "base/fail.h"
#include "export/colmap_model.h"
#include "geometry/cameras/camera_model.h"

namespace tiepoint {
namespace {

namespace fs = std::filesystem;

// Three decimal places leave a quaternion's length within this of 1.
constexpr double kMaxErrorOfQuaternionLength = 0.01;
// This is far beyond the earth in millimetres, and its square is still finite.
constexpr double kMaxCoordinateOfPose = 1e15;

// Where a folder has both, COLMAP too prefers the binary files.
fs::path FindPoseFileIn(const fs::path& folder) {
  for (const char* name : {"images.bin", "images.txt", "0/images.bin", "0/images.txt",
                           "sparse/0/images.bin", "sparse/0/images.txt", "transforms.json"}) {
    if (fs::exists(folder / name)) return folder / name;
  }
  Fail("{}: it holds no images.bin, images.txt or transforms.json", folder.string());
}

}  // namespace

std::vector<KnownPose> ReadPoseFile(const fs::path& path) {
  fs::path file = fs::is_directory(path) ? FindPoseFileIn(path) : path;
  const bool is_json = boost::iequals(file.extension().string(), ".json");
  if (!is_json && fs::exists(file) && IsFileOfColmapModel(file.filename()))
    file.replace_filename("images" + file.extension().string());
  std::vector<KnownPose> poses = is_json ? ReadTransformsJson(file) : ReadColmapPoses(file);
  if (poses.empty()) Fail("{}: it holds no pose", file.string());
  return poses;
}

void NormalizeAndCheck(KnownPose& known) {
  auto& [rotation, translation] = known.pose;
  const double length = std::hypot(std::hypot(rotation[0], rotation[1]), rotation[2], rotation[3]);
  if (!(std::abs(length - 1) <= kMaxErrorOfQuaternionLength))
    Fail("the quaternion's length is {:.4g}, and not 1", length);
  // A quaternion that has unit length already keeps its bits.
  if (std::abs(length - 1) > 1e-12) {
    for (double& value : rotation) value /= length;
  }
  const auto is_in_range = [](double value) { return std::abs(value) < kMaxCoordinateOfPose; };
  if (!std::ranges::all_of(translation, is_in_range))
    Fail("the translation is not finite, or is over the limit of {}", kMaxCoordinateOfPose);
  const std::optional<Camera>& camera = known.camera;
  if (!camera) return;
  const std::string problem = camera->width < 0 || camera->height < 0
                                  ? WhyCameraIsInvalid(*camera)
                                  : WhyCameraParametersAreInvalid(camera->model, camera->params);
  if (!problem.empty()) Fail("the camera cannot be used: {}", problem);
}

std::optional<Camera> CameraForPhoto(Camera known, int width, int height) {
  known.focal_known = true;
  if (known.width > 0 && known.height > 0) {
    if (!HaveSameAspectRatio(known, width, height)) return std::nullopt;
    known = ResizedCamera(known, width, height);
  }
  const int cx = InfoOf(known.model).FocalCount();
  const double scale = known.width > 0 ? static_cast<double>(width) / known.width : 1;
  for (int i = 0; i < cx + 2; ++i) known.params[i] *= scale;
  if (known.params[cx] == 0 && known.params[cx + 1] == 0) {
    known.params[cx] = width / 2.0;
    known.params[cx + 1] = height / 2.0;
  }
  known.width = width;
  known.height = height;
  if (!WhyCameraIsInvalid(known).empty()) return std::nullopt;
  return known;
}

}  // namespace tiepoint
