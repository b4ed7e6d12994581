#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace tiepoint {

enum class PngChannels : std::uint8_t { kGrey = 1, kRgb = 3 };

// Returns an 8-bit PNG file without metadata. `fill_row(y, bytes)` writes row `y`.
std::string EncodePng(int width, int height, PngChannels channels,
                      const std::function<void(int, std::uint8_t*)>& fill_row);

}  // namespace tiepoint
