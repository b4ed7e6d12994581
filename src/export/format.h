#pragma once

// To add a format: write its two functions in a file of its own, and list it in export.cc.

#include <string>
#include <vector>

#include "export/limits.h"
#include "export/output.h"
#include "export/source.h"

namespace tiepoint::exports {

using Commands = std::vector<std::string>;

struct Format {
  std::string_view name;
  // Notes all that the format cannot hold.
  void (*check)(const Source& source, Limits& limits);
  // Returns what to run next.
  Commands (*write)(Source& source, Output& out);
  bool is_one_file = false;  // Or else OUT is a folder.
};

extern const Format kAliceVision;
extern const Format kBundler;
extern const Format kColmap;
extern const Format kColmapText;
extern const Format kHloc;
extern const Format kOpenMvg;
extern const Format kOpenSfm;
extern const Format kVisualSfm;

// As one word of a shell command.
std::string Quoted(const std::filesystem::path& path);

}  // namespace tiepoint::exports
