#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "export/model_context.h"
#include "store/read_model.h"
#include "tiepoint/progress.h"

namespace tiepoint {

// The arguments of the `export` command.
struct ExportRequest {
  std::filesystem::path database;
  // This is the folder to write or, for the formats "colmap", "tracks" and "ply", the file.
  std::filesystem::path out;
  std::string format;
  // If this is set, it replaces the photo folder that the database names.
  std::optional<std::filesystem::path> photos;
  // These are the values of the format's own options, by ExportFormatOption::name.
  std::map<std::string, std::string, std::less<>> format_options;
  // If this is true, the export may replace existing files.
  bool force = false;
  // This must be the database's model if ExportNeedsModel() says so.
  std::shared_ptr<const ModelWithContext> model = {};
  // These are the files of the images' masks.
  std::map<ImageId, std::filesystem::path> masks = {};
  // This is 0 for every core.
  int threads = 0;
  // A stop request ends the export, and removes its unfinished files before request_stop() returns.
  std::stop_token stop = {};
};

// The numbers of images and verified pairs that an export wrote, and what the user should do next.
struct ExportSummary {
  std::size_t images = 0;
  std::size_t pairs = 0;
  // These shell commands make the other tool work on the exported scene, if there is one.
  std::vector<std::string> next_commands;
};

// A command-line option that belongs to one export format, such as --colmap-version.
struct ExportFormatOption {
  std::string_view name;
  // This stands for the value in the help text, as "FILE" does.
  std::string_view value_name;
  std::string_view help;
  // This is the default value. An option without one must be given.
  std::optional<std::string_view> default_value = {};
  // This throws an OptionError if a value is wrong, so that it is refused before any work.
  void (*check)(const std::string& value) = [](const std::string&) {};
};

// Returns the names that `export --format` accepts.
std::vector<std::string_view> ExportFormats();
// Returns the options that belong to the named format. Throws an OptionError if it is unknown.
std::span<const ExportFormatOption> OptionsOfExportFormat(std::string_view format);

// Tells whether the named format holds camera poses or points, so that alignment must come first.
bool ExportNeedsModel(std::string_view format);

// Returns the request with defaults for the format's options that it lacks. Throws an OptionError
// if a required option is missing, or if a given one belongs to another format.
ExportRequest WithExportFormatDefaults(ExportRequest request);

// Writes the database's features and published inliers in the request's format. The request must
// have passed through WithExportFormatDefaults(). `outdated` has a message for each thing in the
// database that is stale. Throws, having written nothing, if there is such a message, if the format
// cannot hold the data, or if a file is in the way.
ExportSummary WriteExport(const ExportRequest& request, const ReadModel& database,
                          const std::vector<std::string>& outdated, Progress& progress);

}  // namespace tiepoint
