#pragma once

// The standard metadata in which a frame carries what its clip says of it. The stages that read
// photos therefore need not know that it is a frame.

#include <optional>
#include <string>
#include <string_view>

#include "tiepoint/gps.h"

namespace tiepoint {

struct FrameTags {
  // This becomes EXIF's camera model, unless it is empty.
  std::string camera = {};
  std::optional<GpsFix> position = {};
  // If this is not 0, GPano's XMP says that the frame is a whole sphere of this height.
  int sphere_height_px = 0;
};

// Returns a file of EncodeFrame() with the tags in it. Without any, it stays as it is.
std::string WithFrameTags(std::string jpeg, const FrameTags& tags);

// Undoes WithFrameTags(), also for a file that is cut short. Tags that another program has changed
// stay, so that the frame counts as edited.
std::string WithoutFrameTags(std::string jpeg);

}  // namespace tiepoint
