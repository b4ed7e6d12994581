#pragma once

// To add a format: define one of these in a file of this folder, and list it in export.cc.

#include <string>
#include <vector>

#include "base/staged_output.h"
#include "export/limits.h"
#include "export/photos.h"
#include "export/source.h"

namespace tiepoint::exports {

using Commands = std::vector<std::string>;

struct Format {
  std::string_view name;
  // Notes all that the format cannot hold.
  void (*check)(const Source& source, Limits& limits);
  // Returns what to run next.
  Commands (*write)(Source& source, StagedOutput& out);
  std::span<const FormatOption> options = {};
  bool is_one_file = false;  // Or else OUT is a folder.
  bool needs_photos = true;
  PhotoSupport photo_support = {};
  // Tells whether the tool would take a file of this name in OUT for a part of the export.
  bool (*is_read_by_tool)(const std::filesystem::path& name) = [](const std::filesystem::path&) {
    return false;
  };
};

}  // namespace tiepoint::exports
