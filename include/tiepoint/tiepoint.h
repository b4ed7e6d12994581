#pragma once

// All of the library. Every failure is an exception from "error.h", or std::bad_alloc.

#include "tiepoint/database.h"
#include "tiepoint/error.h"
#include "tiepoint/jobs.h"
#include "tiepoint/stages.h"

namespace tiepoint {

// As "0.1.0".
TIEPOINT_API std::string_view Version();

}  // namespace tiepoint
