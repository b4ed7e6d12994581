#pragma once

// The command `align`. It reads the database once and computes with no lock held. What it then
// stores names its inputs by their digest, and so stays right whatever happened in between.

#include "multiview/adjustment/bundle.h"
#include "pipeline/commands/summary.h"
#include "pipeline/runtime/runtime.h"

namespace tiepoint {

// Runs `align`. Throws, having written no file, if the database is out of date, if no image can be
// placed, or if another model is in the way.
AlignSummary Align(const AlignRequest& request, Progress& progress);

// Does the same with another solver for bundle adjustment, as the benchmark has one.
AlignSummary AlignWithAdjuster(const AlignRequest& request, Progress& progress,
                               const BundleAdjuster& adjust);

// Does the same as part of a job, which must have closed the database.
ModelSummary AlignAndWriteModel(const AlignRequest& request, Runtime& runtime);

// Returns the database's model, which it first computes and stores if need be.
ModelWithContext ObtainModel(const AlignRequest& request, Progress& progress);

// Throws if the known poses are in a piece of the folder `out`, where the model would replace them.
void RequirePosesOutsideModel(const KnownPoseOptions& poses, const std::filesystem::path& out);

}  // namespace tiepoint
