// Each round triangulates every track anew, so a measurement that one round rejects can return in
// the next.

#include "multiview/alignment/refinement.h"

#include "base/median.h"
#include "multiview/adjustment/reprojection.h"
#include "multiview/alignment/triangulation.h"
#include "multiview/rigs/rig_frames.h"

namespace tiepoint {
namespace {

constexpr std::size_t kPointsSampledForMedian = 4096;
// With this scale, Cauchy's loss is about 95% efficient for Gaussian errors.
constexpr double kLossScalePerMedianError = 2.5;
// Exact measurements would otherwise make the scale vanish.
constexpr double kMinLossScale = 0.05;

constexpr double kWidestTolerance = 256;
constexpr double kTolerancePerMedianError = 6;
constexpr int kMaxRefinementRounds = 10;
// Refinement ends when a round adds less than this share of measurements.
constexpr double kMinShareOfMeasurementsGained = 0.005;

// Returns the median of the weighted reprojection errors of a sample of the bundle's points.
double MedianReprojectionError(const Bundle& bundle) {
  const std::vector<Lens> lenses = LensesOf(bundle.cameras);
  std::vector<double> errors;
  const std::size_t stride = 1 + bundle.points.size() / kPointsSampledForMedian;
  for (std::size_t point = 0; point < bundle.points.size(); point += stride) {
    for (const Measurement& measurement : bundle.points.tracks[point]) {
      const double error = WeightedErrorOf(bundle, lenses, point, measurement);
      if (std::isfinite(error)) errors.push_back(error);
    }
  }
  return MedianOrZero(std::move(errors));
}

// Returns the options of an adjustment that another will follow, and so need not converge closely.
AdjustmentOptions RoughAdjustment() { return {.max_iterations = 30, .function_tolerance = 2e-3}; }

AdjustmentSummary Adjust(Bundle& bundle, AdjustmentOptions options, const AlignmentRuntime& runtime,
                         double min_loss_scale = kMinLossScale) {
  options.loss_scale =
      std::max(min_loss_scale, kLossScalePerMedianError * MedianReprojectionError(bundle));
  options.threads = runtime.threads;
  options.stop = runtime.stop;
  return runtime.timeline.Time("adjust", [&] { return runtime.adjust(bundle, options); });
}

void Retriangulate(Reconstruction& reconstruction, const MeasuredTracks& tracks, double max_error,
                   const AlignmentRuntime& runtime) {
  runtime.ThrowIfStopped();
  reconstruction.bundle.points = runtime.timeline.Time("triangulate", [&] {
    return Triangulate(tracks, reconstruction, max_error, runtime.threads).points;
  });
}

}  // namespace

AdjustmentSummary AdjustRobustly(Bundle& bundle, const AlignmentRuntime& runtime) {
  return Adjust(bundle, RoughAdjustment(), runtime);
}

void RefineReconstruction(Reconstruction& reconstruction, const MeasuredTracks& tracks,
                          const AlignmentRuntime& runtime) {
  Bundle& bundle = reconstruction.bundle;
  CompleteFrames(reconstruction);
  double tolerance = kWidestTolerance;
  Retriangulate(reconstruction, tracks, tolerance, runtime);
  std::size_t adjusted_measurements = 0;
  for (int round = 0; round < kMaxRefinementRounds; ++round) {
    const double needed = kTolerancePerMedianError * MedianReprojectionError(bundle);
    tolerance = std::max(kMaxReprojectionError, std::min(needed, tolerance / 2));
    Retriangulate(reconstruction, tracks, tolerance, runtime);
    if (tolerance == kMaxReprojectionError) {
      const std::size_t count = bundle.points.tracks.measurements.size();
      if (count <= (1 + kMinShareOfMeasurementsGained) * adjusted_measurements) return;
      adjusted_measurements = count;
    }
    AdjustRobustly(bundle, runtime);
  }
}

void RefineFromWideLoss(Reconstruction& reconstruction, const MeasuredTracks& tracks,
                        const AlignmentRuntime& runtime) {
  for (const double tolerance : {64, 32, 16, 8}) {
    Retriangulate(reconstruction, tracks, tolerance, runtime);
    Adjust(reconstruction.bundle, RoughAdjustment(), runtime, tolerance / kTolerancePerMedianError);
  }
  PolishReconstruction(reconstruction, tracks, runtime);
}

void PolishReconstruction(Reconstruction& reconstruction, const MeasuredTracks& tracks,
                          const AlignmentRuntime& runtime) {
  Retriangulate(reconstruction, tracks, kMaxReprojectionError, runtime);
  Adjust(reconstruction.bundle, {.max_iterations = 30, .function_tolerance = 3e-4}, runtime);
}

}  // namespace tiepoint
