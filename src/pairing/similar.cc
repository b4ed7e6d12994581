#include "pairing/similar.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>

#include "base/inline.h"
#include "base/workers.h"
#include "pairing/cuda_similar.h"
#include "tiepoint/error.h"

namespace tiepoint {
namespace {

// They stay in the second-level cache while the targets stream past.
constexpr std::size_t kQueriesTogether = 32;

TIEPOINT_INLINE std::uint32_t Distance(const Signature& a, const Signature& b) {
  std::uint32_t distance = 0;
#pragma GCC unroll 8
  for (int word = 0; word < kSignatureWords; word += 2) {
    std::uint64_t ours;
    std::uint64_t theirs;
    std::memcpy(&ours, &a[word], sizeof ours);
    std::memcpy(&theirs, &b[word], sizeof theirs);
    distance += std::popcount(ours ^ theirs);
  }
  return distance;
}

void Offer(Similar candidate, std::size_t count, Ranking& ranking) {
  if (ranking.size() == count && !(candidate < ranking.back())) return;
  if (ranking.size() == count) ranking.pop_back();
  ranking.insert(std::ranges::upper_bound(ranking, candidate), candidate);
}

}  // namespace

std::vector<Ranking> FindSimilar(std::span<const Signature> signatures, const SimilarQuery& query,
                                 const SimilarSearch& search) {
#if TIEPOINT_HAS_CUDA
  if (search.device.backend == Backend::kCuda)
    return FindSimilarWithCuda(signatures, query, search);
#endif
  std::vector<Ranking> rankings(query.queries.size());
  const auto search_block = [&](std::size_t block) {
    const std::size_t end = std::min(rankings.size(), (block + 1) * kQueriesTogether);
    for (const std::size_t target : query.targets) {
      if (search.stop.stop_requested()) throw Interrupted();
      for (std::size_t i = block * kQueriesTogether; i < end; ++i) {
        const std::size_t image = query.queries[i];
        if (std::abs(query.places[image] - query.places[target]) <= query.gap) continue;
        const std::uint32_t distance =
            Vectorized(search.set, [&] { return Distance(signatures[image], signatures[target]); });
        Offer({distance, static_cast<std::uint32_t>(target)}, query.count, rankings[i]);
      }
    }
  };
  ParallelFor(DivideRoundingUp(rankings.size(), kQueriesTogether), search.threads, search_block);
  return rankings;
}

}  // namespace tiepoint
