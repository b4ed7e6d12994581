#pragma once

// Reads the lists of pairs that a request gives, from files or from memory.

#include <optional>

#include "base/name_list.h"
#include "pipeline/pairs/user_lists_stage.h"
#include "pipeline/request/request.h"

namespace tiepoint {

// Reads the request's pair list, if it has one. A command calls this before it opens the database,
// so that a mistake in the list touches nothing.
std::optional<ImageList> ReadPairList(const JobRequest& request);

// Reads the lists of excluded and kept pairs, unless the job is `extract` or a shard, which judge
// no pair.
UserPairListSources ReadUserPairListSources(const JobRequest& request,
                                            const PipelineSettings& settings);

}  // namespace tiepoint
