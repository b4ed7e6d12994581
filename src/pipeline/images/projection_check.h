#pragma once

// A spherical photo's features are found in another way than an ordinary one's. A job that reads no
// photo can change a camera from one kind to the other, but cannot find the features again.

#include "pipeline/images/camera_chooser.h"
#include "pipeline/options/recipes.h"
#include "tiepoint/progress.h"

namespace tiepoint {

// Warns of the images whose features were found for the other kind of camera than they now have,
// and of those among them that are unlikely to be spherical.
void WarnOfFeaturesForOtherProjection(const CameraAssignmentRules& rules, const Recipes& recipes,
                                      Store& store, Progress& progress);

}  // namespace tiepoint
