#pragma once

#include "report/contents.h"
#include "report/report.h"

namespace tiepoint::report {

// Judges the model that the contents hold, or says why there is none. The verdict lists the
// conflicting pairs and the weak photos, with advice for each cause.
ReconstructionVerdict JudgeReconstruction(const ReportContents& contents);

}  // namespace tiepoint::report
