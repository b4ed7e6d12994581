#pragma once

#include <cmath>

#include "base/inline.h"
#include "tiepoint/options.h"

namespace tiepoint {

// The image in which features are found.
struct WorkingSize {
  int width;
  int height;
  float shrink_x;  // Full-size pixels to one of its own.
  float shrink_y;
};

inline WorkingSize WorkingSizeOf(const FeatureOptions& options, int width, int height) {
  const int halvings = options.features == FeatureType::kSift ? Max(0, options.first_octave) : 0;
  const double shrink =
      Max(1.0, Max(width, height) / static_cast<double>(options.max_image_size)) * (1 << halvings);
  const auto shrunk = [&](int side) { return Max<int>(1, std::lround(side / shrink)); };
  return {shrunk(width), shrunk(height), static_cast<float>(width) / shrunk(width),
          static_cast<float>(height) / shrunk(height)};
}

// In a smaller image, threads would spend longer meeting than working.
constexpr std::size_t kLeastSharedPixels = 200'000;

}  // namespace tiepoint
