// A shift of the principal point is nearly a turn of every camera, so many captures do not
// determine it, and it would drift with any small error of the lens's model. Where they do, holding
// it at the centre turns each camera by up to half a degree, and bends the model. A trial
// adjustment tells the two cases apart by how much it lowers the cost.

#include "multiview/alignment/principal_points.h"

#include "geometry/cameras/camera_model.h"
#include "multiview/alignment/refinement.h"

namespace tiepoint {
namespace {

constexpr std::size_t kMinImagesForPrincipalPoint = 5;
// A lens is typically off centre by this share of the long side.
constexpr double kPrincipalPointSigmaPerLongSide = 0.01;
constexpr double kMinShareOfCostSavedByPrincipalPoints = 0.02;

}  // namespace

void FreePrincipalPointsIfDetermined(Reconstruction& reconstruction,
                                     const AlignmentRuntime& runtime) {
  std::vector<BundleCamera> cameras = reconstruction.bundle.cameras;
  std::vector<std::size_t> image_counts(cameras.size());
  for (std::size_t image = 0; image < reconstruction.bundle.images.size(); ++image) {
    if (reconstruction.IsPlaced(image)) ++image_counts[reconstruction.bundle.images[image].camera];
  }
  bool has_freed_any = false;
  for (std::size_t i = 0; i < cameras.size(); ++i) {
    auto& [camera, free] = cameras[i];
    if (free.empty() || free.size() + 2 > kMaxFreeIntrinsics ||
        image_counts[i] < kMinImagesForPrincipalPoint)
      continue;
    const double sigma = kPrincipalPointSigmaPerLongSide * std::max(camera.width, camera.height);
    const int cx = InfoOf(camera.model).FocalCount();
    for (const int index : {cx, cx + 1}) free.push_back({index, camera.params[index], sigma});
    has_freed_any = true;
  }
  if (!has_freed_any) return;
  // Freshly triangulated points would gain from any adjustment, which must not count for the trial.
  Bundle& bundle = reconstruction.bundle;
  AdjustRobustly(bundle, runtime);
  for (std::size_t i = 0; i < cameras.size(); ++i) cameras[i].camera = bundle.cameras[i].camera;
  Bundle trial{std::move(cameras), bundle.images, bundle.points, bundle.rigs};
  const AdjustmentSummary summary = AdjustRobustly(trial, runtime);
  if (summary.final_cost < (1 - kMinShareOfCostSavedByPrincipalPoints) * summary.initial_cost)
    bundle = std::move(trial);
}

}  // namespace tiepoint
