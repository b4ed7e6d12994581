#pragma once

// Answers COLMAP's `mapper` and `global_mapper` with `align`.

#include "command_line.h"

namespace tiepoint::cli {

// Tells whether this is one of those commands, and TIEPOINT_MAPPER is "tiepoint". Throws a
// UsageError if that variable names no mapper.
bool IsMapperAnsweredByTiepoint(std::string_view command);

// Translates the words after the command's name. Throws a UsageError if a flag is wrong, or asks
// for a result that `align` cannot give.
ParsedCommandLine TranslateMapperCommand(std::string_view command,
                                         const std::vector<std::string>& words, Progress& progress);

}  // namespace tiepoint::cli
