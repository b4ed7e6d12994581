#pragma once

// The stored model as an input of the next alignment, which keeps its frame.

#include "pipeline/model/align_inputs.h"

namespace tiepoint {

// Returns the poses of the stored model, for a database that holds no sound model of the inputs
// with this digest.
StoredModel ReadEarlierModel(const ReadModel& database, Hash digest);

// Gives the scene the poses, cameras and frames of the earlier model, as far as they are sound.
// Alignment starts from them only if the same method made them.
void AddEarlierModelToScene(const StoredModel& earlier, AlignInputs& inputs);

// Tells the user how far the earlier cameras have moved, and whether a rig has scaled them, or that
// their frame is lost.
void ReportOnEarlierFrame(const SparseModel& earlier, const SparseModel& model,
                          const AlignInputs& inputs, Progress& progress);

}  // namespace tiepoint
