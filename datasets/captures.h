#pragma once

// The sets of photos that tiepoint-render can take, each with exact cameras.

#include <functional>
#include <string>
#include <string_view>

#include "datasets/renderer.h"

namespace tiepoint::datasets {

struct Capture {
  std::vector<Shot> shots;
  // This renders one of the shots, given its index too. Threads may call it at once.
  std::function<GreyImage(std::size_t, const Shot&)> render;
  // These name the cameras of a rig, if there is one. They take the shots in turn.
  std::vector<std::string> rig_cameras = {};
};

std::vector<std::string_view> CaptureNames();

// Lays out `count` photos that are `width` pixels wide. Throws an OptionError if the name is
// unknown.
Capture MakeCapture(std::string_view name, int count, int width, std::uint32_t seed);

}  // namespace tiepoint::datasets
