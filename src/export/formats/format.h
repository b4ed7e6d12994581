#pragma once

#include <string>
#include <vector>

#include "base/staged_output.h"
#include "export/limits.h"
#include "export/photos.h"
#include "export/source.h"

namespace tiepoint::exports {

// Shell command lines, in the order in which to run them.
using ShellCommands = std::vector<std::string>;

// A format that `export` writes. To add one, define it in a file of this folder and list it in
// export.cc.
struct ExportFormat {
  std::string_view name;
  // Records in `limits` everything in the source that the format cannot hold.
  void (*check)(const ExportSource& source, ExportLimitChecker& limits);
  // Writes the files, and returns the commands that make the tool reconstruct the scene.
  ShellCommands (*write)(ExportSource& source, StagedOutput& out);
  std::span<const ExportFormatOption> options = {};
  // This is true if OUT names a file, and false if it names a folder.
  bool output_is_single_file = false;
  // This is true if the tool needs the photo folder, so that its absence deserves a warning.
  bool needs_photos = true;
  // This is true if the format reads ExportRequest::model.
  bool needs_model = false;
  ToolPhotoFormats photo_formats = {};
  // Tells whether the tool would take a file of this name in OUT for a part of the export.
  bool (*is_file_read_by_target_tool)(const std::filesystem::path& name) =
      [](const std::filesystem::path&) { return false; };
};

}  // namespace tiepoint::exports
