#pragma once

#include "pipeline/options/option_table.h"
#include "pipeline/request/request.h"
#include "tiepoint/progress.h"

namespace tiepoint {

// Returns the options that the request gives, with the defaults of those that it resets.
OptionValues GivenAndResetOptionValues(const JobRequest& request);

// Returns the job's settings: the request's options, then the stored ones, then the defaults. It
// stores them, and tells the user what changes.
PipelineSettings ResolveAndStoreOptions(const JobRequest& request, Progress& progress,
                                        Connection& db);

// Tells whether the request adds pairs of its own, such as a pair list's, and names no rule.
bool GivesPairsWithoutPairingRule(const JobRequest& request);

// Tells whether the request gives or resets an option of the group.
bool SetsAnyOptionInGroup(const JobRequest& request, OptionGroup group);

// Tells whether the request gives or resets the camera model or its parameters.
bool SetsIntrinsicsOptions(const JobRequest& request);

}  // namespace tiepoint
