#pragma once

#include "report/contents.h"
#include "report/report.h"

namespace tiepoint::report {

// What COLMAP's mapper asks of each further image.
constexpr int kJoiningInliers = 30;

constexpr std::string_view kThinOverlap = "thin overlap";

// Adds each weak photo with its one most likely cause, and the advice for that.
void FindWeakPhotos(const Contents& contents, Verdict& verdict);

// Unless it has been given.
void Advise(std::string_view advice, Verdict& verdict);

}  // namespace tiepoint::report
