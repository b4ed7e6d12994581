#include <algorithm>

#include "base/inline.h"
#include "gpu/cuda.h"
#include "pairing/cuda_similar.h"
#include "tiepoint/error.h"

namespace tiepoint {
namespace {

constexpr int kTile = 64;   // Queries, and targets, that a block compares at once.
constexpr int kSide = 16;   // Threads along each side of a tile.
constexpr int kDepth = 32;  // Words of each signature in shared memory.
constexpr int kEach = kTile / kSide;
constexpr std::size_t kQueriesPerLaunch = 1 << 15;
// Short enough for a card that drives a display.
constexpr std::size_t kTargetsPerLaunch = 1 << 11;
constexpr std::uint32_t kNone = 0xFFFFFFFF;

struct Side {
  const std::uint32_t* words;
  const std::int64_t* places;
  int count;
};

__device__ void Stage(Side side, int first, int word, std::uint32_t (*tile)[kDepth + 1]) {
  for (int i = threadIdx.x; i < kTile * kDepth; i += blockDim.x) {
    const int row = min(first + i / kDepth, side.count - 1);
    tile[i / kDepth][i % kDepth] = side.words[row * kSignatureWords + word + i % kDepth];
  }
}

// Targets come in ascending order, so a tie stays behind.
__device__ void Insert(Similar candidate, Similar* ranking, int count) {
  int at = count - 1;
  for (; at > 0 && candidate.distance < ranking[at - 1].distance; --at)
    ranking[at] = ranking[at - 1];
  ranking[at] = candidate;
}

// Merges the targets into each query's ranking, which numbers them from `first_target`.
// Split: a block per 64 queries, which meets 64 targets at a time, 4 by 4 to a thread; then
//   a thread per query ranks that tile.
// Bound: the rate of population counts.
__global__ void RankTargets(Side queries, Side targets, std::uint32_t first_target,
                            std::int64_t gap, Similar* rankings, int count) {
  __shared__ std::uint32_t ours[kTile][kDepth + 1];
  __shared__ std::uint32_t theirs[kTile][kDepth + 1];
  __shared__ std::uint16_t distances[kTile][kTile + 2];  // So two blocks fit on Turing.
  const int row = threadIdx.x / kSide;
  const int column = threadIdx.x % kSide;
  const int query = blockIdx.x * kTile + threadIdx.x;
  for (int first = 0; first < targets.count; first += kTile) {
    std::uint32_t sums[kEach][kEach] = {};
    for (int word = 0; word < kSignatureWords; word += kDepth) {
      __syncthreads();
      Stage(queries, blockIdx.x * kTile, word, ours);
      Stage(targets, first, word, theirs);
      __syncthreads();
      for (int k = 0; k < kDepth; ++k) {
        for (int i = 0; i < kEach; ++i) {
          for (int j = 0; j < kEach; ++j)
            sums[i][j] += __popc(ours[row + i * kSide][k] ^ theirs[column + j * kSide][k]);
        }
      }
    }
    for (int i = 0; i < kEach; ++i) {
      for (int j = 0; j < kEach; ++j) distances[row + i * kSide][column + j * kSide] = sums[i][j];
    }
    __syncthreads();
    if (threadIdx.x >= kTile || query >= queries.count) continue;
    Similar* ranking = rankings + static_cast<std::size_t>(query) * count;
    for (int j = 0; j < min(kTile, targets.count - first); ++j) {
      const std::uint32_t distance = distances[threadIdx.x][j];
      if (distance < ranking[count - 1].distance &&
          llabs(queries.places[query] - targets.places[first + j]) > gap) {
        Insert({distance, first_target + first + j}, ranking, count);
      }
    }
  }
}

class SideBuffers {
 public:
  Side Upload(std::span<const Signature> signatures, const SimilarQuery& query,
              std::span<const std::size_t> images, const gpu::Stream& stream) {
    host_signatures_.clear();
    host_places_.clear();
    for (const std::size_t image : images) {
      host_signatures_.push_back(signatures[image]);
      host_places_.push_back(query.places[image]);
    }
    stream.Synchronize();
    stream.Copy(signatures_.Reserve(images.size()), host_signatures_.data(), images.size());
    stream.Copy(places_.Reserve(images.size()), host_places_.data(), images.size());
    stream.Synchronize();
    return {reinterpret_cast<const std::uint32_t*>(signatures_.data()), places_.data(),
            static_cast<int>(images.size())};
  }

 private:
  std::vector<Signature> host_signatures_;
  std::vector<std::int64_t> host_places_;
  gpu::DeviceBuffer<Signature> signatures_;
  gpu::DeviceBuffer<std::int64_t> places_;
};

std::span<const std::size_t> Part(std::span<const std::size_t> all, std::size_t first,
                                  std::size_t most) {
  return all.subspan(first, std::min(most, all.size() - first));
}

}  // namespace

std::vector<Ranking> FindSimilarWithCuda(std::span<const Signature> signatures,
                                         const SimilarQuery& query, const SimilarSearch& search) {
  const gpu::Stream stream(search.device.index);
  SideBuffers query_buffers;
  SideBuffers target_buffers;
  gpu::DeviceBuffer<Similar> found;
  std::vector<Ranking> rankings;
  while (rankings.size() < query.queries.size()) {
    const Side queries = query_buffers.Upload(
        signatures, query, Part(query.queries, rankings.size(), kQueriesPerLaunch), stream);
    Ranking all(static_cast<std::size_t>(queries.count) * query.count, {kNone, kNone});
    stream.Copy(found.Reserve(all.size()), all.data(), all.size());
    for (std::size_t first = 0; first < query.targets.size(); first += kTargetsPerLaunch) {
      if (search.stop.stop_requested()) throw Interrupted();
      const Side targets = target_buffers.Upload(
          signatures, query, Part(query.targets, first, kTargetsPerLaunch), stream);
      RankTargets<<<DivideRoundingUp(queries.count, kTile), kSide * kSide, 0, stream.get()>>>(
          queries, targets, first, query.gap, found.data(), query.count);
    }
    stream.Copy(all.data(), found.data(), all.size());
    stream.Synchronize();
    for (auto begin = all.begin(); begin != all.end(); begin += query.count) {
      Ranking& ranking = rankings.emplace_back(begin, begin + query.count);
      std::erase(ranking, Similar{kNone, kNone});
      for (Similar& similar : ranking) similar.image = query.targets[similar.image];
    }
  }
  return rankings;
}

}  // namespace tiepoint
