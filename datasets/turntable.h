#pragma once

#include "datasets/captures.h"

namespace tiepoint::datasets {

// How a camera on a tripod photographs an object that turns in a textured room.
struct TurntablePlan {
  Camera camera;
  int count;
  std::uint32_t seed;
  // The photos are divided evenly among the rings, and the camera is raised between them.
  int rings = 1;
  // The camera may be turned by this angle about each axis from one photo to the next.
  double jitter_radians = 0;
};

// Returns a full turn for each ring, at equal steps. The shots are in the object's frame, in which
// the camera and the room go round.
Capture Turntable(const TurntablePlan& plan);

}  // namespace tiepoint::datasets
