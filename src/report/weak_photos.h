#pragma once

#include "report/contents.h"
#include "report/report.h"

namespace tiepoint::report {

// Returns the images that have so few features that their contrast decides why they are weak.
std::vector<std::size_t> FindPhotosThatMayBeBlank(const ReportContents& contents);

// Adds each weak photo to the verdict with its one most likely cause, and adds the advice for that
// cause.
void FindWeakPhotos(const ReportContents& contents, ReconstructionVerdict& verdict);

// Tells whether a photo is not placed because it lacks matches, and not for a fault of its own. The
// verdict must have its weak photos.
bool HasPhotosThatLackMatches(const ReportContents& contents, const ReconstructionVerdict& verdict);

}  // namespace tiepoint::report
