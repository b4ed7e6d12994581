#pragma once

#include "pipeline/options/option_table.h"
#include "pipeline/options/request.h"
#include "tiepoint/progress.h"

namespace tiepoint {

// Throws if they are damaged.
OptionValues StoredValues(Connection& db);

// The request's options, then the stored ones, then the defaults. Stores them, and says what
// changes.
Settings SettleOptions(const Request& request, Progress& progress, Connection& db);

// Tells whether the request adds pairs of its own, such as a pair list's, and names no rule.
bool BringsItsOwnPairs(const Request& request);

// Whether the request gives or resets an option of the group.
bool Touches(const Request& request, OptionGroup group);

}  // namespace tiepoint
