#pragma once

// Pairing by the natural order of names. Each folder is a sequence of its own.

#include "pairing/collection.h"
#include "pairing/options.h"

namespace tiepoint {

// Also the frames that have one number in neighbouring folders, as those of a rig do.
void AddPairsByOrder(const Collection& images, const PairingOptions& options, IndexPairs& pairs);

// Pairs each image with the places where a sequence sees the same again.
void AddLoopClosures(const Collection& images, const PairingOptions& options, IndexPairs& pairs);

}  // namespace tiepoint
