#pragma once

// Joins two reconstructions of one group through an image that both have placed.

#include "multiview/alignment/image_group.h"
#include "multiview/alignment/pose_hypothesis.h"

namespace tiepoint {

// Returns the reconstruction of a part of a group as one of the whole, without its points.
Reconstruction InWholeGroup(const Reconstruction& reconstruction, const ImageGroup& part,
                            const ImageGroup& whole);

// An image that is placed in two pieces.
struct SharedImage {
  std::uint32_t image;
  // These are the points that it shows in the first piece.
  std::span<const PointInImage> points;
  // This has its pose and its points in the other.
  const PoseHypothesis& in_other;
};

// Returns `first` with the images of `other` added, and with the points of `tracks`. The result is
// empty unless the shared image's points agree on a scale. Other evidence must confirm that scale.
std::optional<Reconstruction> JoinPieces(const Reconstruction& first, const Reconstruction& other,
                                         const SharedImage& shared, const MeasuredTracks& tracks,
                                         int threads);

}  // namespace tiepoint
