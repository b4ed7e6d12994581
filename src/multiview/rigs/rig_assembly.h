#pragma once

#include "multiview/alignment/reconstruction.h"

namespace tiepoint {

// Images of a group that were placed together without regard to their rigs.
struct LoosePart {
  // This has all the group's images and cameras, and no points.
  Reconstruction reconstruction;
  // This is the median distance from its cameras to their points.
  double depth;
};

// Says whether the poses in the rig that the user gave are held, or are estimated like the others.
enum class GivenMounts : std::uint8_t { kHeld, kIgnored };

// Returns the first part with its rigs, joined by those other parts whose frames determine where
// they are. It has no points, and its poses are rough. Every image that a rig places is placed.
Reconstruction AssembleRigs(const Scene& scene, std::span<const LoosePart> parts, GivenMounts use);

}  // namespace tiepoint
