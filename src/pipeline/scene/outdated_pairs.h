#pragma once

#include <set>

#include "pipeline/scene/scene.h"

namespace tiepoint {

// Returns the verified pairs whose geometry is not that of their features and cameras as they are
// now. Tiepoint's own pairs tell by their hashes. Another program's has none, so it is outdated if
// it is calibrated and its essential matrix does not explain its inliers.
std::set<ImagePair> FindOutdatedPairs(Connection& db, const Scene& scene);

// Makes the pair count as withheld, and as yet to be verified.
void HideGeometry(PairRecord& record);

// Reads the scene as a mapper should get it: without the pairs of the images that are left out, and
// with the geometry of outdated and withheld pairs hidden.
Scene ReadCurrentScene(Connection& db);

}  // namespace tiepoint
