#pragma once

#include "base/staged_output.h"
#include "export/model_context.h"

namespace tiepoint {

void WriteColmapPiece(const ModelPiece& piece, const ModelContext& context,
                      const std::filesystem::path& folder, StagedOutput& out);

// Writes each piece of the model to a folder of its number, in COLMAP's binary format. The ids and
// the keypoints are the database's, so that COLMAP can go on from the two together.
void WriteColmapModel(const SparseModel& model, const ModelContext& context, StagedOutput& out);

// Tells whether a file of this name in a piece's folder is part of a model, in any of COLMAP's
// formats.
bool IsFileOfColmapModel(const std::filesystem::path& name);

}  // namespace tiepoint
