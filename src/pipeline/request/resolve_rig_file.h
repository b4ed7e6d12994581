#pragma once

#include "pipeline/options/rig_file.h"
#include "pipeline/request/request.h"
#include "tiepoint/progress.h"

namespace tiepoint {

// Reads the rig file that the options name, so that a mistake in it is found before any work, and
// stores a copy. The copy serves if the file has gone since it was given.
RigFile ResolveAndStoreRigFile(const JobRequest& request, const CameraOptions& options,
                               Progress& progress, Connection& db);

}  // namespace tiepoint
