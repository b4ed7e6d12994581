#include "export/poses/known_pose.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "geometry/cameras/camera_model.h"

namespace tiepoint {
namespace {

// Three decimal places leave a quaternion's length within this of 1.
constexpr double kMaxErrorOfQuaternionLength = 0.01;

}  // namespace

void NormalizeAndCheck(KnownPose& known) {
  auto& [rotation, translation] = known.pose;
  const double length = std::hypot(std::hypot(rotation[0], rotation[1]), rotation[2], rotation[3]);
  if (!(std::abs(length - 1) <= kMaxErrorOfQuaternionLength))
    Fail("the quaternion's length is {:.4g}, and not 1", length);
  // A quaternion that has unit length already keeps its bits.
  if (std::abs(length - 1) > 1e-12) {
    for (double& value : rotation) value /= length;
  }
  const auto is_in_range = [](double value) { return std::abs(value) < kMaxKnownCoordinate; };
  if (!std::ranges::all_of(translation, is_in_range))
    Fail("the translation is not finite, or is over the limit of {}", kMaxKnownCoordinate);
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
  if (IsSpherical(known.model)) return IdealCamera(known.model, width, height, 0);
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
