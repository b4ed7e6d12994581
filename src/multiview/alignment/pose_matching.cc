// Two images of a bare or strongly turned surface have few matches that stand out among all their
// features. Once a point is known, only the features near its projection compete.
//
// The tracks are first extended into the placed images that have few points. Then the unplaced
// images are tried, in rounds, since each one that is placed brings new points. When none can be,
// they may still form a piece of their own, which is joined through an image that both can place.

#include "multiview/alignment/pose_matching.h"

#include <algorithm>
#include <set>

#include "multiview/alignment/first_poses.h"
#include "multiview/alignment/group_matcher.h"
#include "multiview/alignment/nearby_points.h"
#include "multiview/alignment/piece_joining.h"
#include "multiview/alignment/starts.h"

namespace tiepoint {
namespace {

// More matches would add little to an image of which this many features are inliers.
constexpr std::size_t kAmpleMatchedFeatures = 500;
// Each round refines the whole reconstruction.
constexpr int kMaxRoundsOfGuidedResection = 6;

// Returns the placed images of which few features are inliers.
std::vector<std::uint32_t> SparselyMatchedImagesOf(const ImageGroup& group,
                                                   const Reconstruction& reconstruction) {
  std::vector<std::vector<bool>> is_matched;
  is_matched.reserve(group.scene.images.size());
  for (const SceneImage& image : group.scene.images)
    is_matched.emplace_back(image.keypoints.size());
  std::vector<std::size_t> counts(group.scene.images.size());
  const auto count_features = [&](const MatchedPair& pair, std::uint32_t image, auto end) {
    if (counts[image] >= kAmpleMatchedFeatures) return;
    for (const Match& match : pair.inliers) {
      if (!is_matched[image][match.*end]) ++counts[image];
      is_matched[image][match.*end] = true;
    }
  };
  for (const ScenePair& pair : group.pairs) {
    count_features(pair.matches, pair.matches.first, &Match::first);
    count_features(pair.matches, pair.matches.second, &Match::second);
  }
  std::vector<std::uint32_t> sparse;
  for (std::uint32_t image = 0; image < counts.size(); ++image) {
    if (reconstruction.IsPlaced(image) && counts[image] < kAmpleMatchedFeatures)
      sparse.push_back(image);
  }
  return sparse;
}

// Returns the images of a piece that are paired with this one.
std::vector<std::uint32_t> ImagesPairedWith(std::uint32_t image, const Reconstruction& piece,
                                            std::span<const ScenePair> pairs) {
  std::vector<std::uint32_t> images;
  for (const auto& [pair, pose, is_kept] : pairs) {
    const std::uint32_t other = pair.first == image ? pair.second : pair.first;
    if ((pair.first == image || pair.second == image) && piece.IsPlaced(other))
      images.push_back(other);
  }
  return images;
}

// Gives a reconstruction the images that plain resection has left over.
class GuidedGrowth {
 public:
  GuidedGrowth(const ImageGroup& group, Reconstruction& reconstruction, GroupMatcher& matcher,
               const AlignmentRuntime& runtime)
      : group_(group), reconstruction_(reconstruction), matcher_(matcher), runtime_(runtime) {}

  // Returns whether the reconstruction has gained an image.
  bool Run() {
    int rounds = 0;
    while (rounds < kMaxRoundsOfGuidedResection && (PlaceMoreImages() || JoinLeftoverPiece()))
      ++rounds;
    return rounds > 0;
  }

 private:
  bool PlaceMoreImages() {
    const std::vector<ResectedImage> resected =
        matcher_.ResectImages(reconstruction_, [](std::uint32_t /*image*/) { return true; });
    if (resected.empty()) return false;
    Reconstruction grown = reconstruction_;
    for (const auto& [image, found] : resected) {
      grown.Place(image, found.pose);
      grown.bundle.cameras[grown.bundle.images[image].camera].camera = found.camera.camera;
    }
    return AdoptIfLarger(std::move(grown));
  }

  bool JoinLeftoverPiece() {
    AlignmentRuntime silent = runtime_;
    silent.report_progress = [](double /*share*/) {};
    const auto has_look_alike = [&](std::uint32_t image) { return matcher_.HasLookAlike(image); };
    for (ImageGroup& part : LeftoverGroups(group_, reconstruction_)) {
      if (!part.pairs.empty() && std::ranges::none_of(part.original_images, has_look_alike) &&
          tried_parts_.insert(part.original_images).second &&
          Join(InWholeGroup(FindFirstPoses(part.scene, part.pairs, silent), part, group_))) {
        return true;
      }
    }
    return false;
  }

  // Resects the placed images that border on `other` in that piece too, and joins it through one.
  bool Join(const Reconstruction& other) {
    const std::vector<ResectedImage> shared = matcher_.ResectImages(
        other, [&](std::uint32_t image) { return reconstruction_.IsPlaced(image); });
    if (shared.empty()) return false;
    std::vector<bool> is_shared(group_.scene.images.size());
    for (const ResectedImage& one : shared) is_shared[one.image] = true;
    const NearbyPoints nearby(group_.scene, group_.pairs, reconstruction_, is_shared,
                              runtime_.threads);
    const MeasuredTracks tracks = FirstTracks(group_.scene, group_.pairs, runtime_);
    for (const auto& [image, found] : shared) {
      const std::vector<PointInImage> points = nearby.PointsShownBy(image);
      std::optional<Reconstruction> joined =
          JoinPieces(reconstruction_, other, {image, points, found}, tracks, runtime_.threads);
      if (!joined) continue;
      // If the scale is right, each piece's points are now found in the other's images.
      matcher_.ExtendTracks(*joined, ImagesPairedWith(image, *joined, group_.pairs));
      return AdoptIfLarger(std::move(*joined));
    }
    return false;
  }

  // Refines `grown`, and lets it replace the reconstruction if the evidence holds more of its
  // images.
  bool AdoptIfLarger(Reconstruction grown) {
    RefineAndGrow(grown, FirstTracks(group_.scene, group_.pairs, runtime_), runtime_);
    if (grown.CountPlaced() <= reconstruction_.CountPlaced()) return false;
    reconstruction_ = std::move(grown);
    return true;
  }

  const ImageGroup& group_;
  Reconstruction& reconstruction_;
  GroupMatcher& matcher_;
  const AlignmentRuntime& runtime_;
  // A leftover group that has not changed would only fail again.
  std::set<std::vector<std::uint32_t>> tried_parts_;
};

}  // namespace

void MatchFromPoses(ImageGroup& group, Reconstruction& reconstruction,
                    const PoseMatchingInputs& inputs, const AlignmentRuntime& runtime) {
  if (!inputs.open_descriptors) return;
  GroupMatcher matcher(group, inputs, runtime);
  matcher.ExtendTracks(reconstruction, SparselyMatchedImagesOf(group, reconstruction));
  if (GuidedGrowth(group, reconstruction, matcher, runtime).Run())
    matcher.ExtendTracks(reconstruction, SparselyMatchedImagesOf(group, reconstruction));
}

}  // namespace tiepoint
