#pragma once

#include "pipeline/commands/summary.h"

namespace tiepoint {

// Runs `localize`. A photo that cannot be read is no error, and has its cause in the summary.
LocalizeSummary LocalizePhotos(const LocalizeRequest& request, Progress& progress);

}  // namespace tiepoint
