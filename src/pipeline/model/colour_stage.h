#pragma once

#include <filesystem>

#include "export/model_context.h"
#include "pipeline/runtime/runtime.h"

namespace tiepoint {

// Gives each point the mean colour of its observations in the photos of this folder, or grey if
// none of those can be read. Returns the number of photos that could not, of which it warns.
std::size_t ColourPoints(SparseModel& model, const ModelContext& context,
                         const std::filesystem::path& photo_folder, Runtime& runtime);

}  // namespace tiepoint
