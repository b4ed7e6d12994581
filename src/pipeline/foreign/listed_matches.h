#pragma once

#include "export/readers/reader.h"
#include "pipeline/job/job.h"

namespace tiepoint {

// Stores raw matches between the database's own features, for the pairs that have none. Throws,
// before it writes, if any does not fit them.
void StoreListedMatches(Job& job, const std::filesystem::path& file);

}  // namespace tiepoint
