#pragma once

#include <cstddef>
#include <cstdint>

namespace tiepoint {

// 8-bit values run from 0 to 255, floats from 0 to 1. Colour channels are interleaved.
enum class PixelFormat : std::uint8_t { kGrey8, kRgb8, kGreyFloat, kRgbFloat };

// Pixels that the caller owns, top row first.
struct ImageView {
  const void* data = nullptr;
  int width = 0;
  int height = 0;
  std::size_t pitch_bytes = 0;  // From the start of one row to the start of the next.
  PixelFormat format = PixelFormat::kGrey8;
  bool on_gpu = false;  // In the memory of a CUDA device.
};

}  // namespace tiepoint
