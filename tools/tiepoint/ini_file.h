#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace tiepoint::cli {

struct IniEntry {
  std::size_t line;
  std::string section;  // Empty before the first.
  std::string name;     // Less any dashes before it.
  std::string value;    // Empty if the line has none.
};

// Lines are "[section]" or "name = value", where the "=" may be a colon or blanks. '#' and ';'
// begin comments. Throws a UsageError that names the file.
std::vector<IniEntry> ReadIni(const std::filesystem::path& file);

// True for nothing, "true", "yes", "on" and "1". Throws an OptionError unless it is an opposite.
bool IsOn(std::string_view name, const std::string& value);

}  // namespace tiepoint::cli
