#pragma once

#include "report/contents.h"
#include "report/report.h"

namespace tiepoint::report {

// Returns the disputed pairs, then the strong pairs that the model contradicts, and then the
// rejected look-alikes. Within each kind the pair with the most inliers comes first.
std::vector<ConflictingPair> FindConflicts(const ReportContents& contents);

}  // namespace tiepoint::report
