#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "database/records.h"
#include "tiepoint/progress.h"

namespace tiepoint {

struct ExportRequest {
  std::filesystem::path database;
  std::filesystem::path out;
  std::string format;
  std::optional<std::filesystem::path> photos;  // Instead of the stored folder.
  std::map<std::string, std::string, std::less<>> format_options;
  bool force = false;         // Replace files that are there.
  std::stop_token stop = {};  // A request to stop removes the unfinished files before it returns.
};

struct ExportSummary {
  std::size_t images = 0;
  std::size_t pairs = 0;
  std::vector<std::string> next_commands;  // For a POSIX shell.
};

// One that only a single format takes.
struct FormatOption {
  std::string_view name;
  std::string_view value_name;
  std::string_view help;
  std::optional<std::string_view> fallback = {};  // Without one, it must be given.
};

std::vector<std::string_view> ExportFormats();
std::span<const FormatOption> OptionsOfFormat(std::string_view format);

// Fills in the format's options. Throws an OptionError if one is missing or is another format's.
ExportRequest WithEveryOption(ExportRequest request);

// Exports these records of the database. The request has every option. Throws, having written
// nothing, if the format cannot hold them, a file is in the way, or `outdated` has any sentence on
// what is out of date.
ExportSummary WriteExport(const ExportRequest& request, Connection& db, const Records& records,
                          const std::vector<std::string>& outdated, Progress& progress);

}  // namespace tiepoint
