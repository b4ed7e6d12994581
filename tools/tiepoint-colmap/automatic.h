#pragma once

// COLMAP's automatic_reconstructor runs its own front end on whatever its database lacks.

#include <string>
#include <vector>

namespace tiepoint::cli {

// Returns the command lines, without the program's name, that fill the workspace's database as
// these words of automatic_reconstructor ask. Throws a UsageError if Tiepoint cannot do that.
std::vector<std::vector<std::string>> FrontEndCommands(const std::vector<std::string>& words);

}  // namespace tiepoint::cli
