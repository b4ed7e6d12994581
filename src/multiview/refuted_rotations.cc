#include "multiview/refuted_rotations.h"

#include <cstdint>

#include "base/openmp_for.h"
#include "multiview/expected_rotation.h"

namespace tiepoint {

RefutedRotations FindRefutedRotations(const ViewGraph& graph, const EdgeInspector& inspect,
                                      const VerifyOptions& options, int threads) {
  const auto is_narrow = [&](std::size_t edge) { return inspect(edge, IsNarrowPair); };
  RefutedRotations result{.check = CheckRotations(graph, is_narrow, threads), .edges = {}};
  const std::vector<RotationContradiction>& suspects = result.check.contradictions;
  std::vector<std::uint8_t> is_sound(suspects.size());
  OpenMpParallelFor(suspects.size(), threads, [&](std::size_t i) {
    const auto fits = [&](const View& first, const View& second, std::span<const Match> inliers) {
      return FitsExpectedRotation(first, second, inliers, suspects[i].expected_rotation,
                                  suspects[i].tolerance_radians, options);
    };
    is_sound[i] = inspect(suspects[i].edge_index, fits) ? 1 : 0;
  });
  for (std::size_t i = 0; i < suspects.size(); ++i) {
    if (is_sound[i] == 0) result.edges.push_back(suspects[i].edge_index);
  }
  return result;
}

}  // namespace tiepoint
