#include "multiview/alignment/reconstruction.h"

#include <algorithm>
#include <cmath>

#include "geometry/cameras/camera_model.h"

namespace tiepoint {
namespace {

// These are the sigmas of the priors. They are wide, and matter only where the images say little.
constexpr double kKnownFocalRelativeSigma = 0.05;
constexpr double kGuessedFocalRelativeSigma = 0.5;
constexpr double kRadialDistortionSigma = 0.5;
constexpr double kDecentringDistortionSigma = 0.02;

}  // namespace

std::vector<FreeIntrinsic> FreeIntrinsicsOf(const Camera& camera, int focal_priors) {
  if (IsSpherical(camera.model)) return {};
  const CameraModelInfo& info = InfoOf(camera.model);
  std::vector<FreeIntrinsic> free;
  free.reserve(camera.params.size());
  const double share = camera.focal_known ? kKnownFocalRelativeSigma : kGuessedFocalRelativeSigma;
  for (int i = 0; i < info.FocalCount(); ++i)
    free.push_back({i, camera.params[i], share * camera.params[i] / std::sqrt(focal_priors)});
  const std::array decentring{info.IndexOf("p1"), info.IndexOf("p2"), info.IndexOf("sx1"),
                              info.IndexOf("sy1")};
  // Photos do not determine the highest terms of the largest model, which stay as they are.
  const std::array held{info.IndexOf("k5"), info.IndexOf("k6"), info.IndexOf("sx2"),
                        info.IndexOf("sy2")};
  for (int i = info.IndexOf("cy") + 1; i < info.ParameterCount(); ++i) {
    if (std::ranges::count(held, i) > 0) continue;
    const bool is_decentring = std::ranges::count(decentring, i) > 0;
    free.push_back(
        {i, camera.params[i], is_decentring ? kDecentringDistortionSigma : kRadialDistortionSigma});
  }
  return free;
}

Reconstruction::Reconstruction(const Scene& scene)
    : why_unplaced(scene.images.size(), UnplacedReason::kTooFewPoints) {
  std::vector<int> image_counts(scene.cameras.size());
  for (const SceneImage& image : scene.images) {
    bundle.images.push_back({.camera = image.camera});
    ++image_counts[image.camera];
  }
  for (std::size_t i = 0; i < scene.cameras.size(); ++i) {
    const SceneCamera& one = scene.cameras[i];
    // EXIF's prior counts once for each photo. Over flat ground, the small systematic errors of
    // many photos would otherwise outweigh it, and the focal length would drift with the flying
    // height.
    const int focal_priors = one.is_focal_from_exif ? std::max(1, image_counts[i]) : 1;
    bundle.cameras.push_back({one.camera});
    if (!one.is_fixed)
      bundle.cameras.back().free_intrinsics = FreeIntrinsicsOf(one.camera, focal_priors);
  }
}

std::size_t Reconstruction::CountPlaced() const {
  return std::ranges::count(why_unplaced, std::optional<UnplacedReason>());
}

std::vector<bool> Reconstruction::CamerasInUse() const {
  std::vector<bool> is_in_use(bundle.cameras.size());
  for (std::size_t image = 0; image < bundle.images.size(); ++image) {
    if (IsPlaced(image)) is_in_use[bundle.images[image].camera] = true;
  }
  return is_in_use;
}

}  // namespace tiepoint
