#pragma once

// Includes the whole library. It reports every failure by throwing an exception from "error.h", or
// std::bad_alloc.

#include "tiepoint/database.h"
#include "tiepoint/error.h"
#include "tiepoint/jobs.h"
#include "tiepoint/localizer.h"
#include "tiepoint/stages.h"

namespace tiepoint {

// Returns the library's version, such as "0.1.0".
TIEPOINT_API std::string_view Version();

}  // namespace tiepoint
