// Incremental reconstruction (Schoenberger and Frahm, "Structure-from-motion revisited", 2016), in
// waves. A wave resects the images that see the most points side by side, triangulates their
// tracks, and adjusts them with the older images held. The whole is refined whenever it has grown
// by a fixed share, so that all the refinements together cost a few times the last one.

#include "multiview/alignment/growth.h"

#include <algorithm>

#include "base/openmp_for.h"
#include "multiview/adjustment/measurement_index.h"
#include "multiview/alignment/refinement.h"
#include "multiview/alignment/resection.h"
#include "multiview/alignment/triangulation.h"

namespace tiepoint {
namespace {

constexpr double kGrowthBetweenRefinements = 1.4;
// A wave takes the images that see at least this share of the points that the best one sees.
constexpr double kMinShareOfBestCandidate = 0.5;
// An image that could not be resected is tried again when it sees this many times as many points.
constexpr double kGrowthOfPointsBeforeRetry = 1.2;

class Growth {
 public:
  Growth(Reconstruction& reconstruction, const MeasuredTracks& tracks,
         const AlignmentRuntime& runtime)
      : reconstruction_(reconstruction),
        bundle_(reconstruction.bundle),
        tracks_(tracks),
        runtime_(runtime),
        index_(tracks, bundle_.images.size()),
        points_needed_(bundle_.images.size(), kMinPointsPerImage) {}

  bool Run() {
    const std::size_t placed_at_first = reconstruction_.CountPlaced();
    std::size_t placed_when_refined = placed_at_first;
    TriangulateAllTracks();
    for (;;) {
      runtime_.ThrowIfStopped();
      const std::size_t placed = reconstruction_.CountPlaced();
      const auto most_before_refinement =
          static_cast<std::size_t>(std::ceil(kGrowthBetweenRefinements * placed_when_refined));
      const std::vector<std::uint32_t> wave =
          ChooseWave(most_before_refinement - std::min(placed, most_before_refinement));
      if (!wave.empty()) {
        AddWave(wave);
      } else if (placed > placed_when_refined) {
        RefineReconstruction(reconstruction_, tracks_, runtime_);
        TriangulateAllTracks();
        placed_when_refined = placed;
      } else {
        return placed > placed_at_first;
      }
    }
  }

 private:
  void TriangulateAllTracks() {
    const Triangulation found =
        Triangulate(tracks_, reconstruction_, kMaxReprojectionError, runtime_.threads);
    positions_.assign(tracks_.size(), std::nullopt);
    points_seen_.assign(bundle_.images.size(), 0);
    for (std::size_t point = found.points.size(); point-- > 0;)
      SetPosition(found.source_tracks[point], found.points.positions[point]);
  }

  void SetPosition(std::uint32_t track, const Eigen::Vector3d& position) {
    if (!positions_[track]) {
      for (const Measurement& measurement : tracks_[track]) ++points_seen_[measurement.image];
    }
    positions_[track] = position;
  }

  std::vector<std::uint32_t> ChooseWave(std::size_t max_size) const {
    std::vector<std::uint32_t> wave;
    for (std::uint32_t image = 0; image < points_seen_.size(); ++image) {
      if (!reconstruction_.IsPlaced(image) && points_seen_[image] >= points_needed_[image])
        wave.push_back(image);
    }
    if (wave.empty()) return wave;
    const auto seen_by = [&](std::uint32_t image) { return points_seen_[image]; };
    std::ranges::stable_sort(wave, std::greater(), seen_by);
    const double fewest = kMinShareOfBestCandidate * seen_by(wave[0]);
    std::erase_if(wave, [&](std::uint32_t image) { return seen_by(image) < fewest; });
    wave.resize(std::min(wave.size(), max_size));
    return wave;
  }

  std::optional<Resection> ResectImage(std::uint32_t image, bool is_camera_in_use) const {
    std::vector<PointInImage> points;
    for (const auto [track, measurement] : index_[image]) {
      const std::optional<Eigen::Vector3d>& position = positions_[track];
      if (position) points.push_back({*position, tracks_.measurements[measurement]});
    }
    const BundleCamera& one = bundle_.cameras[bundle_.images[image].camera];
    const bool is_guessed =
        !is_camera_in_use && !one.camera.focal_known && !one.free_intrinsics.empty();
    return is_guessed ? ResectWithUnknownFocalLength(one.camera, points)
                      : Resect(one.camera, points);
  }

  void AddWave(std::span<const std::uint32_t> wave) {
    // The older images are held, and so are their cameras.
    Bundle local{.cameras = bundle_.cameras, .images = bundle_.images};
    std::vector<bool> is_camera_in_use = reconstruction_.CamerasInUse();
    for (std::size_t image = 0; image < local.images.size(); ++image) {
      if (!reconstruction_.IsPlaced(image)) continue;
      local.images[image].freedom = PoseFreedom::kFixed;
      local.cameras[local.images[image].camera].free_intrinsics.clear();
    }
    std::vector<std::optional<Resection>> resections(wave.size());
    OpenMpParallelFor(wave.size(), runtime_.threads, [&](std::size_t i) {
      resections[i] = ResectImage(wave[i], is_camera_in_use[local.images[wave[i]].camera]);
    });
    std::vector<std::uint32_t> added;
    for (std::size_t i = 0; i < wave.size(); ++i) {
      const std::uint32_t image = wave[i];
      const std::uint32_t camera = local.images[image].camera;
      const std::optional<Resection>& found = resections[i];
      if (!found) {
        points_needed_[image] = kGrowthOfPointsBeforeRetry * points_seen_[image];
      } else if (!is_camera_in_use[camera] || found->camera == local.cameras[camera].camera) {
        // The first image of a camera sets its focal length, and the others wait for the next wave.
        is_camera_in_use[camera] = true;
        local.cameras[camera].camera = bundle_.cameras[camera].camera = found->camera;
        local.images[image].pose = found->pose;
        reconstruction_.Place(image, found->pose);
        added.push_back(image);
      }
    }
    if (!added.empty()) AdjustLocally(added, std::move(local));
  }

  void AdjustLocally(std::span<const std::uint32_t> added, Bundle local) {
    std::vector<std::uint32_t> touched;
    for (const std::uint32_t image : added) {
      for (const MeasurementIndex::Entry& entry : index_[image]) touched.push_back(entry.track);
    }
    std::ranges::sort(touched);
    touched.erase(std::ranges::unique(touched).begin(), touched.end());
    MeasuredTracks tracks;
    for (const std::uint32_t track : touched) tracks.Add(tracks_[track]);
    Triangulation found =
        Triangulate(tracks, reconstruction_, 2 * kMaxReprojectionError, runtime_.threads);
    local.points = std::move(found.points);
    AdjustRobustly(local, runtime_);
    for (const std::uint32_t image : added) {
      const std::uint32_t camera = local.images[image].camera;
      bundle_.images[image].pose = local.images[image].pose;
      bundle_.cameras[camera].camera = local.cameras[camera].camera;
    }
    for (std::size_t point = local.points.size(); point-- > 0;)
      SetPosition(touched[found.source_tracks[point]], local.points.positions[point]);
  }

  Reconstruction& reconstruction_;
  Bundle& bundle_;
  const MeasuredTracks& tracks_;
  const AlignmentRuntime& runtime_;
  MeasurementIndex index_;
  // This has the best point of each track, which is the first that triangulation gives.
  std::vector<std::optional<Eigen::Vector3d>> positions_;
  // These two have an element for each image.
  std::vector<double> points_seen_;
  std::vector<double> points_needed_;
};

}  // namespace

bool GrowReconstruction(Reconstruction& reconstruction, const MeasuredTracks& tracks,
                        const AlignmentRuntime& runtime) {
  const std::size_t placed = reconstruction.CountPlaced();
  if (placed == 0 || placed == reconstruction.bundle.images.size()) return false;
  return Growth(reconstruction, tracks, runtime).Run();
}

}  // namespace tiepoint
