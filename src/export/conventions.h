#pragma once

// What several formats share.

#include <numbers>
#include <string_view>

#include "base/staged_output.h"
#include "export/source.h"

namespace tiepoint::exports {

// Most tools put the first pixel's centre at 0, where COLMAP has 0.5.
constexpr float kHalfPixel = 0.5f;
constexpr float kDegreesPerRadian = 180 / std::numbers::pi_v<float>;

// From 0 to just below a full turn.
float PositiveAngle(float radians);

// OpenMVG's and AliceVision's `stem.feat` and `stem.desc`.
void WriteRegions(Source& source, const Image& image, const std::string& stem, StagedOutput& out);

// In a pair's group, hloc's names have no slashes.
std::string HlocPairName(std::string name);

// A line "i j" for each.
void PrintMatches(const Matches& matches, Sink& file);

// OpenMVG's and Bundler's list of all pairs, by the images' places.
void PrintMatchTable(const Source& source, Sink& file);

// As one word of a shell command.
std::string ShellQuoted(const std::filesystem::path& path);

}  // namespace tiepoint::exports
