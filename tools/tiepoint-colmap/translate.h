#pragma once

#include "command_line.h"
#include "flags.h"

namespace tiepoint::cli {

// `words` follow the command's name. Says to `progress` what differs from COLMAP, and throws a
// UsageError that names the flag, or the line of the project file.
Invocation Translate(const ColmapCommand& command, const std::vector<std::string>& words,
                     Progress& progress);

}  // namespace tiepoint::cli
