#include "multiview/track_quality.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <numeric>

#include "base/openmp_for.h"

namespace tiepoint {
namespace {

constexpr std::uint32_t kSupportOfUnguidedInlier = 2;
constexpr std::uint32_t kSupportOfGuidedInlier = 1;

// A keypoint that is finer than a pixel, or has no scale, counts as this large.
constexpr auto kMinScale = static_cast<std::uint8_t>(kFeatureScaleStepsPerPixel);

// Qualities are sorted by the upper half of their bits, which tells apart those that differ by 1%.
using QualityLevel = std::uint16_t;

// Returns the support that each feature has from the inliers within its track.
LargeVector<std::uint32_t> CountSupport(const MatchGraph& graph, const Tracks& tracks,
                                        int threads) {
  LargeVector<std::uint32_t> support(graph.feature_count());
  OpenMpParallelFor(graph.image_count(), threads, [&](std::size_t image) {
    std::fill_n(support.begin() + graph.IdOf(image, 0), graph.FeaturesOf(image).size(), 0);
  });
  OpenMpParallelFor(graph.pairs().size(), threads, [&](std::size_t index) {
    const MatchedPair& pair = graph.pairs()[index];
    for (std::size_t i = 0; i < pair.inliers.size(); ++i) {
      const Match inlier = pair.inliers[i];
      if (TrackOfInlier(graph, tracks, pair, inlier) == kNoTrack) continue;
      const std::uint32_t amount =
          i < pair.unguided_count ? kSupportOfUnguidedInlier : kSupportOfGuidedInlier;
      for (const FeatureId id :
           {graph.IdOf(pair.first, inlier.first), graph.IdOf(pair.second, inlier.second)})
        std::atomic_ref(support[id]).fetch_add(amount, std::memory_order_relaxed);
    }
  });
  return support;
}

float QualityOf(const MatchGraph& graph, std::span<const Observation> track,
                std::span<const std::uint32_t> support) {
  std::uint32_t least_support = std::numeric_limits<std::uint32_t>::max();
  float scale_sum = 0;
  float feature_count = 0;
  for (const auto [image, index] : track) {
    const std::uint32_t orientations = graph.CountOrientations(image, index);
    const std::span<const std::uint32_t> of_keypoint =
        support.subspan(graph.IdOf(image, index), orientations);
    least_support = std::min(least_support, std::ranges::max(of_keypoint));
    scale_sum += std::max(graph.FeaturesOf(image)[index].scale, kMinScale);
    feature_count += orientations;
  }
  const float length = track.size();
  return least_support / (scale_sum / length) / (feature_count / length);
}

}  // namespace

std::vector<TrackId> RankTracks(const MatchGraph& graph, const Tracks& tracks, int threads) {
  const LargeVector<std::uint32_t> support = CountSupport(graph, tracks, threads);
  // The bits of positive floats are ordered as the floats are, so the best track has the lowest
  // level.
  std::vector<QualityLevel> levels(tracks.size());
  OpenMpParallelForInChunks(tracks.size(), threads, [&](std::size_t track) {
    const auto bits = std::bit_cast<std::uint32_t>(QualityOf(graph, tracks[track], support));
    levels[track] = static_cast<QualityLevel>(~bits >> 16);
  });
  // This is a stable counting sort.
  std::vector<std::uint32_t> next_rank(std::numeric_limits<QualityLevel>::max() + 1);
  for (const QualityLevel level : levels) ++next_rank[level];
  std::exclusive_scan(next_rank.begin(), next_rank.end(), next_rank.begin(), std::uint32_t{0});
  std::vector<TrackId> ranked(tracks.size());
  for (TrackId track = 0; track < tracks.size(); ++track)
    ranked[next_rank[levels[track]]++] = track;
  return ranked;
}

}  // namespace tiepoint
