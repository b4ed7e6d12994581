#pragma once

#include "store/store.h"

namespace tiepoint {

// Puts the photos that were added to a foreign rig into frames, as `rig_configurator` would. Only
// an image that is alone in its frame is moved, and only if all the rig's other frames show a
// prefix for each camera, after which the names in a frame are equal.
void CompleteFramesOfForeignRigs(Store& store);

}  // namespace tiepoint
