#pragma once

#include "report/contents.h"

namespace tiepoint::report {

// Returns the largest standard deviation of a camera's centre, as a share of the diagonal of the
// centres' bounding box, if each observation has one of a pixel of the working image. It is
// infinite if the points do not determine the poses. A piece of more than 100 poses, or with known
// ones, gets no result. A rig's frame is one pose.
std::optional<double> LargestCentreUncertainty(const ReportPiece& piece,
                                               const ReportContents& contents);

}  // namespace tiepoint::report
