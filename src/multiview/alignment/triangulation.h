#pragma once

#include "geometry/cameras/lens.h"
#include "multiview/alignment/reconstruction.h"

namespace tiepoint {

struct Triangulation {
  MeasuredPoints points = {};
  // This has, for each point, the index of the track from which it comes. They ascend.
  std::vector<std::uint32_t> source_tracks = {};
};

// Tells whether a track's rays from the placed images differ enough in direction to give a depth.
// That needs only their rotations. `lenses` are those of the reconstruction's cameras.
bool RaysDiverge(std::span<const Measurement> track, const Reconstruction& reconstruction,
                 std::span<const Lens> lenses);

// Says what becomes of a track whose rays agree, but have too little parallax to give a depth.
enum class DistantPoints : std::uint8_t { kLeftOut, kKept };

// Finds the points of the tracks, from their measurements in the placed images. A point keeps the
// measurements that agree with it to `max_error`. A track that joins two points by mistake gives
// both, the better one first.
Triangulation Triangulate(const MeasuredTracks& tracks, const Reconstruction& reconstruction,
                          double max_error, int threads,
                          DistantPoints distant_points = DistantPoints::kLeftOut);

}  // namespace tiepoint
