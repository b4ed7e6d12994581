// Tie points are selected in two steps, each of which goes through the tracks best first.
//
// 1. Every pair gets its floor. Weak pairs hold a model together, and their tracks would lose to
//    those of strong pairs.
// 2. The images are filled evenly. Each is divided into cells, and a round takes the tracks that
//    have an observation in a cell with fewer features than the round's quota. The first quota is
//    one, the second is half of a cell's share, and then it doubles. A track is passed over once
//    any of its images is full, unless another is still less than half full.

#include "multiview/tie_points.h"

#include <algorithm>
#include <atomic>

#include "base/pooled_for.h"
#include "multiview/track_quality.h"

namespace tiepoint {
namespace {

// No third view confirms a track of two, and COLMAP's mappers ignore most of them. Their quota is
// this many times smaller, so they go mainly where nothing longer is.
constexpr std::uint64_t kTwoViewQuotaDivisor = 8;

// An observation as the selection sees it. A mapper takes each orientation of a keypoint for an
// observation of its own, so all of them count.
struct PlacedObservation {
  std::uint32_t image;
  std::uint8_t cell;
  std::uint8_t orientations;
};

// The tracks, best first. Their observations are copied in that order, because the rounds run on
// one thread and would otherwise wait for memory.
class RankedTracks {
 public:
  RankedTracks(const MatchGraph& graph, const Tracks& tracks, int threads)
      : ids_(RankTracks(graph, tracks, threads)),
        ranks_(tracks.size()),
        starts_(tracks.size() + 1),
        observations_(tracks.observations.size()) {
    for (std::uint32_t rank = 0; rank < ids_.size(); ++rank) {
      ranks_[ids_[rank]] = rank;
      starts_[rank + 1] = starts_[rank] + tracks[ids_[rank]].size();
    }
    OpenMpParallelForInChunks(tracks.size(), threads, [&](std::size_t track) {
      std::uint32_t next = starts_[ranks_[track]];
      for (const auto [image, index] : tracks[track]) {
        const std::uint32_t orientations = std::min(graph.CountOrientations(image, index), 255U);
        observations_[next++] = {image, graph.FeaturesOf(image)[index].cell,
                                 static_cast<std::uint8_t>(orientations)};
      }
    });
  }

  TrackId IdAt(std::uint32_t rank) const { return ids_[rank]; }
  std::uint32_t RankOf(TrackId track) const { return ranks_[track]; }
  std::span<const PlacedObservation> ObservationsAt(std::uint32_t rank) const {
    return std::span(observations_).subspan(starts_[rank], starts_[rank + 1] - starts_[rank]);
  }

 private:
  std::vector<TrackId> ids_;
  std::vector<std::uint32_t> ranks_;
  std::vector<std::uint32_t> starts_;
  LargeVector<PlacedObservation> observations_;
};

// What a round does with a track.
enum class Decision : std::uint8_t { kTake, kWaitForLargerQuota, kPassOver };

// Counts the selected features of each image and each cell.
class Occupancy {
 public:
  Occupancy(std::size_t image_count, int observations_per_image)
      : wanted_(observations_per_image),
        by_image_(image_count),
        by_cell_(image_count * kGridCellsPerImage) {}

  void Add(std::span<const PlacedObservation> track) {
    for (const PlacedObservation& observation : track) {
      by_image_[observation.image] += observation.orientations;
      by_cell_[CellOf(observation)] += observation.orientations;
    }
  }

  Decision Decide(std::span<const PlacedObservation> track, std::uint64_t quota) const {
    // These are the counts of the track's fullest image, its emptiest, and its emptiest in which
    // the track's cell is below the quota.
    std::uint32_t most = 0;
    std::uint32_t fewest = wanted_;
    std::uint32_t fewest_below_quota = wanted_;
    for (const PlacedObservation& observation : track) {
      const std::uint32_t count = by_image_[observation.image];
      most = std::max(most, count);
      fewest = std::min(fewest, count);
      fewest_below_quota =
          std::min(fewest_below_quota, by_cell_[CellOf(observation)] < quota ? count : wanted_);
    }
    const std::uint32_t limit = most < wanted_ ? wanted_ : (wanted_ + 1) / 2;
    if (fewest_below_quota < limit) return Decision::kTake;
    return fewest < limit ? Decision::kWaitForLargerQuota : Decision::kPassOver;
  }

 private:
  static std::size_t CellOf(const PlacedObservation& observation) {
    return std::size_t{observation.image} * kGridCellsPerImage + observation.cell;
  }

  std::uint32_t wanted_;
  std::vector<std::uint32_t> by_image_;
  std::vector<std::uint32_t> by_cell_;
};

// Selects the best tracks of every pair. Pairs often share them, so this takes far fewer than the
// sum of the floors.
void SelectFloorOfEachPair(const MatchGraph& graph, const Tracks& tracks,
                           const RankedTracks& ranked, int threads,
                           std::span<std::uint8_t> is_selected) {
  OpenMpParallelFor(graph.pairs().size(), threads, [&](std::size_t index) {
    const MatchedPair& pair = graph.pairs()[index];
    std::vector<std::uint32_t> ranks;
    ranks.reserve(pair.inliers.size());
    for (const Match inlier : pair.inliers) {
      const TrackId track = TrackOfInlier(graph, tracks, pair, inlier);
      if (track != kNoTrack) ranks.push_back(ranked.RankOf(track));
    }
    const std::size_t floor = std::min(ranks.size(), kMinTiePointsPerPair);
    std::ranges::partial_sort(ranks, ranks.begin() + floor);
    for (const std::uint32_t rank : std::span(ranks).first(floor))
      std::atomic_ref(is_selected[ranked.IdAt(rank)]).store(1, std::memory_order_relaxed);
  });
}

void FillImagesEvenly(const RankedTracks& ranked, std::size_t image_count,
                      int observations_per_image, std::span<std::uint8_t> is_selected) {
  Occupancy occupancy(image_count, observations_per_image);
  std::vector<std::uint32_t> waiting;
  waiting.reserve(is_selected.size());
  for (std::uint32_t rank = 0; rank < is_selected.size(); ++rank) {
    if (is_selected[ranked.IdAt(rank)] != 0) {
      occupancy.Add(ranked.ObservationsAt(rank));
    } else {
      waiting.push_back(rank);
    }
  }
  const std::uint64_t half_share = observations_per_image / (2 * kGridCellsPerImage);
  for (std::uint64_t quota = 1; !waiting.empty(); quota = std::max(2 * quota, half_share)) {
    const std::uint64_t two_view_quota = std::max<std::uint64_t>(1, quota / kTwoViewQuotaDivisor);
    std::size_t still_waiting = 0;
    for (const std::uint32_t rank : waiting) {
      const std::span<const PlacedObservation> track = ranked.ObservationsAt(rank);
      const Decision decision = occupancy.Decide(track, track.size() > 2 ? quota : two_view_quota);
      if (decision == Decision::kWaitForLargerQuota) waiting[still_waiting++] = rank;
      if (decision != Decision::kTake) continue;
      occupancy.Add(track);
      is_selected[ranked.IdAt(rank)] = 1;
    }
    waiting.resize(still_waiting);
  }
}

}  // namespace

std::vector<std::uint8_t> SelectTiePoints(const MatchGraph& graph, const Tracks& tracks,
                                          int observations_per_image, int threads) {
  const RankedTracks ranked(graph, tracks, threads);
  std::vector<std::uint8_t> is_selected(tracks.size());
  SelectFloorOfEachPair(graph, tracks, ranked, threads, is_selected);
  FillImagesEvenly(ranked, graph.image_count(), observations_per_image, is_selected);
  return is_selected;
}

}  // namespace tiepoint
