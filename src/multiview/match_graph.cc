#include "multiview/match_graph.h"

#include <algorithm>
#include <limits>
#include <tuple>

#include "base/even_sample.h"
#include "base/fail.h"
#include "base/floor_within.h"
#include "base/orientations.h"
#include "geometry/cameras/camera_model.h"

namespace tiepoint {

std::vector<FeatureSummary> SummarizeKeypoints(std::span<const Keypoint> keypoints,
                                               const Camera& camera, double pixel_size) {
  const float columns_per_px = kGridCellsAcross / static_cast<float>(camera.width);
  const float rows_per_px = kGridCellsAcross / static_cast<float>(camera.height);
  const auto scale_steps_per_px = static_cast<float>(kFeatureScaleStepsPerPixel / pixel_size);
  const bool is_spherical = IsSpherical(camera.model);
  std::vector<FeatureSummary> summaries(keypoints.size());
  for (std::size_t i = 0; i < keypoints.size(); ++i) {
    const Keypoint& point = keypoints[i];
    const int row = FloorWithin(point.y * rows_per_px, kGridCellsAcross - 1);
    const int column = FloorWithin(point.x * columns_per_px, kGridCellsAcross - 1);
    summaries[i] = {
        .cell = static_cast<std::uint8_t>(row * kGridCellsAcross + column),
        .scale = static_cast<std::uint8_t>(FloorWithin(point.scale * scale_steps_per_px, 255)),
        .repeats_position = IsFurtherOrientation(keypoints, i),
        .is_on_sphere = is_spherical};
  }
  return summaries;
}

Matches SampleUnguidedInliers(const MatchedPair& pair, std::size_t count) {
  return EvenSample(pair.unguided_count > 0 ? pair.UnguidedInliers() : pair.inliers, count);
}

MatchGraph::MatchGraph(std::vector<std::vector<FeatureSummary>> images,
                       std::vector<MatchedPair> pairs)
    : images_(std::move(images)), first_features_{0}, pairs_(std::move(pairs)) {
  SortPairs();
  constexpr std::size_t kMaxFeatures = std::numeric_limits<FeatureId>::max();
  for (const std::vector<FeatureSummary>& features : images_) {
    const std::size_t total = first_features_.back() + features.size();
    if (total > kMaxFeatures)
      Fail(
          "the images have more than {} features, which is too many for tracks; to do without "
          "tracks, "
          "give --tie-points 0 --no-view-graph",
          kMaxFeatures);
    first_features_.push_back(static_cast<FeatureId>(total));
  }
}

void MatchGraph::SortPairs() {
  std::ranges::sort(pairs_, [](const MatchedPair& a, const MatchedPair& b) {
    return std::tie(b.unguided_count, a.first, a.second) <
           std::tie(a.unguided_count, b.first, b.second);
  });
}

std::vector<std::size_t> MatchGraph::MostUnguidedInliersByImage() const {
  std::vector<std::size_t> most(image_count());
  for (const MatchedPair& pair : pairs_) {
    for (const std::uint32_t image : {pair.first, pair.second})
      most[image] = std::max(most[image], pair.unguided_count);
  }
  return most;
}

std::size_t MatchGraph::CountInliers() const {
  std::size_t count = 0;
  for (const MatchedPair& pair : pairs_) count += pair.inliers.size();
  return count;
}

}  // namespace tiepoint
