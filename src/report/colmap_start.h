#pragma once

#include "report/contents.h"

namespace tiepoint::report {

// Returns advice if COLMAP's incremental mapper is likely to find no initial pair among the placed
// images, and nothing if one of their pairs meets its conditions.
std::optional<std::string> AdviceIfColmapCannotStart(const ReportContents& contents);

}  // namespace tiepoint::report
