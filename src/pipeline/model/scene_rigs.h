#pragma once

// The database's rigs on their way into alignment, and what the user is told of them afterwards.

#include "pipeline/model/align_inputs.h"

namespace tiepoint {

// Gives the inputs' context and scene, which must have their images, the database's rigs and
// frames. Throws if a given pose in a rig is not finite.
void AddRigsToInputs(const ReadModel& database, AlignInputs& inputs);

// Returns `digest` with the scene's rigs added. A scene without any leaves it as it is.
Hash WithHashOfRigs(Hash digest, const AlignInputs& inputs);

// Warns wherever the model is not what its rigs promise.
void WarnAboutRigs(const SparseModel& model, const AlignInputs& inputs, Progress& progress);

}  // namespace tiepoint
