#pragma once

// Loads the keypoints of eight matches into SIMD lanes.

#include <array>
#include <span>

#include "base/lanes.h"
#include "geometry/cameras/view.h"

namespace tiepoint {

// Returns the vector that has `value_of(i)` in lane i.
template <class Function>
TIEPOINT_INLINE Lanes LanesOf(const Function& value_of) {
  return Lanes{value_of(0), value_of(1), value_of(2), value_of(3),
               value_of(4), value_of(5), value_of(6), value_of(7)};
}

// Eight Keypoint values, one in each SIMD lane.
struct KeypointLanes {
  Lanes x;
  Lanes y;
  Lanes scale;
  Lanes angle;
};

// Returns the keypoints on one side of the first eight matches. If there are fewer, the last one is
// repeated.
TIEPOINT_INLINE KeypointLanes GatherKeypoints(const View& view, std::span<const Match> matches,
                                              std::uint32_t Match::* side) {
  std::array<const Keypoint*, kFloatsPerSimdVector> points;
#pragma GCC unroll 8
  for (std::size_t lane = 0; lane < kFloatsPerSimdVector; ++lane)
    points[lane] = &view.keypoints[matches[Min(lane, matches.size() - 1)].*side];
  return {LanesOf([&](int lane) { return points[lane]->x; }),
          LanesOf([&](int lane) { return points[lane]->y; }),
          LanesOf([&](int lane) { return points[lane]->scale; }),
          LanesOf([&](int lane) { return points[lane]->angle; })};
}

}  // namespace tiepoint
