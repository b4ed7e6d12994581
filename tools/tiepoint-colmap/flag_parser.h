#pragma once

// Splits a command line of COLMAP into its flags.

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace tiepoint::cli {

using CommandLineWords = std::vector<std::string>;

// A flag from the command line or the project file. Its name has no leading dashes.
struct ColmapFlag {
  std::string name;
  std::string value;
};

// A flag together with where it was given.
struct ColmapFlagWithOrigin {
  ColmapFlag flag;
  // The start of an error message about the flag: "--name", or "file:line: name".
  std::string error_prefix;
};

// The flags from one source, the command line or the project file, keyed by name in lower case.
using ColmapFlagsByName = std::map<std::string, ColmapFlagWithOrigin>;

bool AsksForHelp(const std::vector<std::string>& words);

// Parses flags of the forms "--name value" and "--name=value". Throws a UsageError for any but
// project_path whose name, in lower case, `is_known` refuses.
ColmapFlagsByName ParseColmapFlags(std::string_view command, const std::vector<std::string>& words,
                                   const std::function<bool(const std::string&)>& is_known);

}  // namespace tiepoint::cli
