#pragma once

#include "pipeline/images/compare_stage.h"

namespace tiepoint {

// Adds those that it cannot read to the job's skipped files.
void ExtractFeatures(Job& job, const std::vector<PhotoTask>& tasks);

}  // namespace tiepoint
