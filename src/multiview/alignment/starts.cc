#include "multiview/alignment/starts.h"

#include <algorithm>
#include <numeric>

#include "geometry/verification/stored_geometry.h"
#include "multiview/alignment/evidence.h"
#include "multiview/alignment/global_positioning.h"
#include "multiview/alignment/growth.h"
#include "multiview/alignment/refinement.h"
#include "multiview/alignment/refuted_links.h"
#include "multiview/alignment/triangulation.h"

namespace tiepoint {
namespace {

// A start is good enough if it places this share of the images, and this share of their
// measurements agree with it.
constexpr double kGoodShareOfImages = 0.9;
constexpr double kGoodShareOfImagesIfRough = 0.6;
constexpr double kGoodShareOfMeasurements = 0.85;
// Averaging has little to go on in a group this small, and a second start costs little.
constexpr std::size_t kMaxImagesOfSmallGroup = 20;
constexpr int kMaxSeedPairs = 3;
// More parallax than this, which is 12 degrees, does not make a seed pair better.
constexpr double kAmpleParallaxRadians = 0.21;
// A reconstruction with more images wins unless it has less than this share of the other's support.
constexpr double kMinShareOfSupportWithMoreImages = 0.95;

Reconstruction StartGlobally(const StartingPoint& start, const AlignmentRuntime& runtime) {
  Reconstruction reconstruction(start.scene);
  for (std::size_t image = 0; image < start.scene.images.size(); ++image) {
    const std::optional<Eigen::Matrix3d>& rotation = start.orientation.camera_from_world[image];
    if (rotation) reconstruction.Place(image, {.rotation = *rotation});
  }
  runtime.timeline.Time("position",
                        [&] { FindGlobalPositions(reconstruction, start.tracks, runtime); });
  runtime.report_progress(0.4);
  RefineAndGrow(reconstruction, start.tracks, runtime);
  return reconstruction;
}

// Two images do not determine the intrinsics, so those are held until there are more.
Reconstruction StartFromPair(const StartingPoint& start, const MatchedPair& pair,
                             const RelativePose& pose, const AlignmentRuntime& runtime) {
  Reconstruction reconstruction(start.scene);
  const Eigen::Matrix3d rotation = RotationOf(pose).normalized().matrix();
  reconstruction.Place(pair.first, {});
  reconstruction.Place(
      pair.second, {rotation, -rotation.transpose() * Eigen::Vector3d(pose.translation.data())});
  const std::vector<BundleCamera> cameras = reconstruction.bundle.cameras;
  for (BundleCamera& camera : reconstruction.bundle.cameras) camera.free_intrinsics.clear();
  RefineReconstruction(reconstruction, start.tracks, runtime);
  reconstruction.bundle.cameras = cameras;
  GrowReconstruction(reconstruction, start.tracks, runtime);
  RemoveUnsupportedImages(reconstruction, start.tracks, runtime.threads);
  return reconstruction;
}

// Adjustment cannot free an image from a wrong pose that its pairs fit, but resection from the
// others' points can.
void RemoveRefutedImages(Reconstruction& reconstruction, const MeasuredTracks& tracks,
                         int threads) {
  const std::size_t placed = reconstruction.CountPlaced();
  for (const std::uint32_t image : FindRefutedLinks(reconstruction, tracks, threads).images) {
    if (!std::ranges::binary_search(reconstruction.anchored_images, image))
      reconstruction.Remove(image, UnplacedReason::kTooFewPoints);
  }
  if (reconstruction.CountPlaced() == placed) return;
  reconstruction.bundle.points =
      Triangulate(tracks, reconstruction, kMaxReprojectionError, threads).points;
}

// Returns the indices of the pairs from which a model can grow, best first.
std::vector<std::size_t> RankSeedPairs(const StartingPoint& start) {
  std::vector<std::size_t> seeds;
  for (std::size_t i = 0; i < start.pairs.size(); ++i) {
    if (start.orientation.is_pair_consistent[i] != 0 &&
        start.parallax_of_pair[i] >= kMinParallaxRadians) {
      seeds.push_back(i);
    }
  }
  std::ranges::stable_sort(seeds, std::greater(), [&](std::size_t i) {
    const double parallax = std::min(start.parallax_of_pair[i], kAmpleParallaxRadians);
    return parallax * parallax * static_cast<double>(start.pairs[i].matches.unguided_count);
  });
  return seeds;
}

}  // namespace

void RefineAndGrow(Reconstruction& reconstruction, const MeasuredTracks& tracks,
                   const AlignmentRuntime& runtime) {
  RefineReconstruction(reconstruction, tracks, runtime);
  RemoveRefutedImages(reconstruction, tracks, runtime.threads);
  RemoveUnsupportedImages(reconstruction, tracks, runtime.threads);
  if (GrowReconstruction(reconstruction, tracks, runtime))
    RemoveUnsupportedImages(reconstruction, tracks, runtime.threads);
}

bool IsWellSupported(const Scene& scene, const Reconstruction& reconstruction,
                     const MeasuredTracks& tracks, int threads) {
  const std::vector<std::size_t> counts = CountTracksWithParallax(reconstruction, tracks, threads);
  const std::size_t measurements = std::reduce(counts.begin(), counts.end());
  const Bundle& bundle = reconstruction.bundle;
  const double good_share = scene.policy.is_rough ? kGoodShareOfImagesIfRough : kGoodShareOfImages;
  return reconstruction.CountPlaced() >= good_share * bundle.images.size() &&
         bundle.points.tracks.measurements.size() >= kGoodShareOfMeasurements * measurements;
}

bool IsSettled(const Scene& scene, const Reconstruction& reconstruction,
               const MeasuredTracks& tracks, int threads) {
  return reconstruction.bundle.images.size() > kMaxImagesOfSmallGroup &&
         IsWellSupported(scene, reconstruction, tracks, threads);
}

bool IsBetter(const Reconstruction& challenger, const Reconstruction& holder,
              const MeasuredTracks& tracks, int threads) {
  const double support = MeasureSupport(challenger, tracks, threads);
  const double to_beat = MeasureSupport(holder, tracks, threads);
  if (challenger.CountPlaced() == holder.CountPlaced()) return support > to_beat;
  return challenger.CountPlaced() > holder.CountPlaced()
             ? support >= kMinShareOfSupportWithMoreImages * to_beat
             : kMinShareOfSupportWithMoreImages * support > to_beat;
}

Reconstruction BestOfStarts(const StartingPoint& start, const AlignmentRuntime& runtime) {
  const std::vector<std::size_t> seeds = RankSeedPairs(start);
  if (seeds.empty()) return Reconstruction(start.scene);
  Reconstruction best = StartGlobally(start, runtime);
  const bool is_small = start.scene.images.size() <= kMaxImagesOfSmallGroup;
  // Another seed within an incremental model would only find that model again.
  std::vector<bool> is_reached(start.scene.images.size());
  int tried = 0;
  for (const std::size_t seed : seeds) {
    const auto& [pair, pose, is_kept] = start.pairs[seed];
    if (!pose || (is_reached[pair.first] && is_reached[pair.second])) continue;
    const bool has_tried_enough = tried > 0 || !is_small;
    if (tried == kMaxSeedPairs) break;
    if (has_tried_enough && IsWellSupported(start.scene, best, start.tracks, runtime.threads))
      break;
    ++tried;
    Reconstruction grown = StartFromPair(start, pair, *pose, runtime);
    for (std::size_t image = 0; image < is_reached.size(); ++image) {
      if (grown.IsPlaced(image)) {
        is_reached[image] = true;
      } else if (best.why_unplaced[image] == UnplacedReason::kPoseUndetermined) {
        // Resection cannot tell such an image from one with too few matches.
        grown.why_unplaced[image] = UnplacedReason::kPoseUndetermined;
      }
    }
    if (IsBetter(grown, best, start.tracks, runtime.threads)) best = std::move(grown);
  }
  return best;
}

}  // namespace tiepoint
