#pragma once

// A scene for a resting camera: a block that can be moved and turned before a textured wall.

#include "datasets/renderer.h"

namespace tiepoint::test {

struct BlockPose {
  // The picture is about 8 units wide at the block's distance, and the block is 2.
  double x = 0;
  // The block stands this much further from the camera. The wall is at 4.
  double y = 0;
  double turn_degrees = 0;
};

datasets::World WallWithBlock(const BlockPose& pose);

// Returns a shot of 320x240 pixels, in whose middle the block stands if its `x` is 0.
datasets::Shot ShotOfWall();

}  // namespace tiepoint::test
