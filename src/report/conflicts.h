#pragma once

#include "report/contents.h"
#include "report/report.h"

namespace tiepoint::report {

// Returns the disputed pairs, the mismatched ones, the strong ones that the model or the view graph
// contradicts, and the rejected look-alikes. Within each kind the most inliers come first.
std::vector<ConflictingPair> FindConflicts(const ReportContents& contents);

}  // namespace tiepoint::report
