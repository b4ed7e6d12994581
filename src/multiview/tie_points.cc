// Tie points are selected in two steps, each of which goes through the tracks best first.
//
// 1. Every pair gets its floor. Weak pairs hold a model together, and their tracks would lose to
//    those of strong pairs.
// 2. The images are filled evenly. Each is divided into cells, and a round takes the tracks that
//    have an observation in a cell with fewer of them than the round's quota. The first quota is
//    one, the second is half of a cell's share, and then it doubles. A track is passed over once
//    any of its images is full, unless another is still less than three quarters full.

#include "multiview/tie_points.h"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "base/openmp_for.h"
#include "multiview/track_quality.h"

namespace tiepoint {
namespace {

// No third view confirms a track of two, and COLMAP's mappers ignore most of them. Their quota is
// this many times smaller, so they go mainly where nothing longer is.
constexpr std::uint64_t kTwoViewQuotaDivisor = 8;

// The cell of an observation. Cells are numbered through all images, image after image.
using CellId = std::uint32_t;

// The tracks, best first, as the cells that they occupy. Those are copied in this order because the
// rounds would otherwise wait for memory.
class RankedTracks {
 public:
  RankedTracks(const MatchGraph& graph, const Tracks& tracks, int threads)
      : ranks_(tracks.size()), starts_(tracks.size() + 1), cells_(tracks.observations.size()) {
    const std::vector<TrackId> ids = RankTracks(graph, tracks, threads);
    OpenMpParallelForInChunks(tracks.size(), threads, [&](std::size_t rank) {
      ranks_[ids[rank]] = static_cast<std::uint32_t>(rank);
      starts_[rank + 1] = static_cast<std::uint32_t>(tracks[ids[rank]].size());
    });
    starts_[0] = 0;
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    OpenMpParallelForInChunks(tracks.size(), threads, [&](std::size_t track) {
      std::uint32_t next = starts_[ranks_[track]];
      for (const auto [image, index] : tracks[track])
        cells_[next++] = image * kGridCellsPerImage + graph.FeaturesOf(image)[index].cell;
    });
  }

  std::uint32_t RankOf(TrackId track) const { return ranks_[track]; }
  std::span<const CellId> CellsAt(std::uint32_t rank) const {
    return std::span(cells_).subspan(starts_[rank], starts_[rank + 1] - starts_[rank]);
  }

 private:
  LargeVector<std::uint32_t> ranks_;
  LargeVector<std::uint32_t> starts_;
  LargeVector<CellId> cells_;
};

// What a round does with a track.
enum class Decision : std::uint8_t { kTake, kWaitForLargerQuota, kPassOver };

// Counts the selected observations of each image and each cell.
class Occupancy {
 public:
  Occupancy(std::size_t image_count, int observations_per_image)
      : full_(observations_per_image),
        floor_(full_ - full_ / 4),
        by_image_(image_count),
        by_cell_(image_count * kGridCellsPerImage) {}

  void Add(std::span<const CellId> track) {
    for (const CellId cell : track) {
      ++by_image_[cell / kGridCellsPerImage];
      ++by_cell_[cell];
    }
  }

  // Counts only grow, so a track that is not taken now would not be taken later with the same
  // quota.
  Decision Decide(std::span<const CellId> track, std::uint64_t quota) const {
    if (track.size() == 2) quota = std::max<std::uint64_t>(1, quota / kTwoViewQuotaDivisor);
    // These are the counts of the track's fullest image, its emptiest, and its emptiest in which
    // the track's cell is below the quota.
    std::uint32_t most = 0;
    std::uint32_t fewest = full_;
    std::uint32_t fewest_below_quota = full_;
    for (const CellId cell : track) {
      const std::uint32_t count = by_image_[cell / kGridCellsPerImage];
      most = std::max(most, count);
      fewest = std::min(fewest, count);
      fewest_below_quota = std::min(fewest_below_quota, by_cell_[cell] < quota ? count : full_);
    }
    const std::uint32_t limit = most < full_ ? full_ : floor_;
    if (fewest_below_quota < limit) return Decision::kTake;
    return fewest < limit ? Decision::kWaitForLargerQuota : Decision::kPassOver;
  }

 private:
  std::uint32_t full_;
  // An image with fewer observations than this goes on taking tracks, even from images that are
  // full. Its pose would otherwise rest on the few that its neighbours happened to want.
  std::uint32_t floor_;
  std::vector<std::uint32_t> by_image_;
  std::vector<std::uint32_t> by_cell_;
};

// Takes the best tracks of every pair. Pairs often share them, so these are far fewer than the sum
// of the floors.
void TakeFloorOfEachPair(const MatchGraph& graph, const Tracks& tracks, const RankedTracks& ranked,
                         int threads, std::span<Decision> decisions) {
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
      std::atomic_ref(decisions[rank]).store(Decision::kTake, std::memory_order_relaxed);
  });
}

// Decides in turn on the `waiting` tracks, and leaves in it those that are to wait further.
void RunRound(const RankedTracks& ranked, std::uint64_t quota, int threads, Occupancy& occupancy,
              std::vector<std::uint32_t>& waiting, std::span<Decision> decisions) {
  // Most tracks are not taken. All threads find those first, for one block at a time, which leaves
  // little to the one thread that must take the others in order.
  constexpr std::size_t kBlocksPerRound = 8;
  for (std::size_t block = 0; block < kBlocksPerRound; ++block) {
    const std::span<const std::uint32_t> ranks(
        waiting.begin() + waiting.size() * block / kBlocksPerRound,
        waiting.begin() + waiting.size() * (block + 1) / kBlocksPerRound);
    const auto decide = [&](std::uint32_t rank) {
      return decisions[rank] = occupancy.Decide(ranked.CellsAt(rank), quota);
    };
    if (threads > 1)
      OpenMpParallelForInChunks(ranks.size(), threads, [&](std::size_t i) { decide(ranks[i]); });
    for (const std::uint32_t rank : ranks) {
      if (threads > 1 && decisions[rank] != Decision::kTake) continue;
      if (decide(rank) == Decision::kTake) occupancy.Add(ranked.CellsAt(rank));
    }
  }
  std::erase_if(waiting, [&](std::uint32_t rank) {
    return decisions[rank] != Decision::kWaitForLargerQuota;
  });
}

void FillImagesEvenly(const RankedTracks& ranked, std::size_t image_count,
                      int observations_per_image, int threads, std::span<Decision> decisions) {
  Occupancy occupancy(image_count, observations_per_image);
  std::vector<std::uint32_t> waiting;
  waiting.reserve(decisions.size());
  for (std::uint32_t rank = 0; rank < decisions.size(); ++rank) {
    if (decisions[rank] == Decision::kTake) {
      occupancy.Add(ranked.CellsAt(rank));
    } else {
      waiting.push_back(rank);
    }
  }
  const std::uint64_t half_share = observations_per_image / (2 * kGridCellsPerImage);
  for (std::uint64_t quota = 1; !waiting.empty(); quota = std::max(2 * quota, half_share))
    RunRound(ranked, quota, threads, occupancy, waiting, decisions);
}

}  // namespace

std::vector<std::uint8_t> SelectTiePoints(const MatchGraph& graph, const Tracks& tracks,
                                          int observations_per_image, int threads) {
  const RankedTracks ranked(graph, tracks, threads);
  std::vector<Decision> by_rank(tracks.size(), Decision::kWaitForLargerQuota);
  TakeFloorOfEachPair(graph, tracks, ranked, threads, by_rank);
  FillImagesEvenly(ranked, graph.image_count(), observations_per_image, threads, by_rank);
  std::vector<std::uint8_t> is_selected(tracks.size());
  for (TrackId track = 0; track < tracks.size(); ++track)
    is_selected[track] = by_rank[ranked.RankOf(track)] == Decision::kTake ? 1 : 0;
  return is_selected;
}

}  // namespace tiepoint
