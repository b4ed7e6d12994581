#pragma once

#include "base/sparse_model.h"
#include "multiview/adjustment/bundle.h"
#include "multiview/alignment/scene.h"

namespace tiepoint {

// A measurement agrees with its point up to this weighted reprojection error, which is in pixels of
// the working image for a small feature.
constexpr double kMaxReprojectionError = 4;
// Rays that meet at a smaller angle, which is 1.5 degrees, give no reliable depth.
constexpr double kMinParallaxRadians = 0.026;
// No image is placed on fewer points than this.
constexpr std::size_t kMinPointsPerImage = 15;
// Nor is it placed if less than this share of its matches with the placed images agree.
constexpr double kMinShareOfAgreeingPoints = 0.25;
// No third station confirms a model of two, so it needs as many points as COLMAP's first pair.
constexpr std::size_t kMinPointsOfTwoStations = 100;

// A model of one group of images, while it is being built.
struct Reconstruction {
  // No image is placed yet. Each intrinsic that may change has its present value as its prior.
  explicit Reconstruction(const Scene& scene);

  bool IsPlaced(std::size_t image) const { return !why_unplaced[image]; }
  std::size_t CountPlaced() const;

  // Marks the cameras that have a placed image.
  std::vector<bool> CamerasInUse() const;

  void Place(std::size_t image, const CameraPose& pose) {
    bundle.images[image].pose = pose;
    why_unplaced[image].reset();
  }

  // Takes an image's place from it, unless its pose is held.
  void Remove(std::size_t image, UnplacedReason reason) {
    if (IsPlaced(image) && bundle.images[image].freedom != PoseFreedom::kFixed)
      why_unplaced[image] = reason;
  }

  // This has all the group's images and cameras. Only placed images have measurements in it.
  Bundle bundle;
  std::vector<std::optional<UnplacedReason>> why_unplaced;
  // These images' poses are known, which ties them together whether or not they share points. The
  // list ascends.
  std::vector<std::uint32_t> anchored_images;
  // This is the length in the bundle of a unit of the given mounts, if the photos determine it.
  std::optional<double> rig_unit;
};

// Returns the intrinsics that adjustment may change from the start, which are all but the principal
// point. The prior on the focal length counts `focal_priors` times.
std::vector<FreeIntrinsic> FreeIntrinsicsOf(const Camera& camera, int focal_priors = 1);

}  // namespace tiepoint
