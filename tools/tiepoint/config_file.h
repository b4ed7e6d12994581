#pragma once

#include <string>
#include <vector>

namespace tiepoint::cli {

struct ConfigEntry {
  std::size_t line;
  std::string name;   // As on the command line, less the dashes before it.
  std::string value;  // Empty if the line has none.
};

// Lines of "name = value", where the "=" may be a colon or blanks. '#' and ';' begin comments, and
// "[sections]" are passed over. Throws a UsageError that begins with `file_name` and the line.
std::vector<ConfigEntry> ParseConfig(const std::string& file_name,
                                     const std::vector<std::string>& lines);

}  // namespace tiepoint::cli
