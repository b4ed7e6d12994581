#include "image/mask.h"

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "base/fail.h"

namespace tiepoint {
namespace {

// Allows for the rounding of one side.
bool HasShape(const GreyImage& mask, std::int64_t width, std::int64_t height) {
  return std::abs(mask.width() * height - width * mask.height()) <
         std::max<std::int64_t>({mask.width(), mask.height(), width, height});
}

// Returns, for each of `from` places along a side, `stride` times the nearest of `to` places.
std::vector<std::size_t> Offsets(int from, int to, std::size_t stride, bool is_reversed) {
  std::vector<std::size_t> offsets(from);
  for (std::int64_t i = 0; i < from; ++i) offsets[i] = (2 * i + 1) * to / (2LL * from) * stride;
  if (is_reversed) std::ranges::reverse(offsets);
  return offsets;
}

}  // namespace

GreyImage FitMask(const GreyImage& mask, int width, int height, int orientation) {
  std::vector<std::size_t> of_column;
  std::vector<std::size_t> of_row;
  if (HasShape(mask, width, height)) {
    of_column = Offsets(width, mask.width(), 1, false);
    of_row = Offsets(height, mask.height(), mask.width(), false);
  } else if (orientation >= 5 && HasShape(mask, height, width)) {
    of_column = Offsets(width, mask.height(), mask.width(), orientation == 7 || orientation == 8);
    of_row = Offsets(height, mask.width(), 1, orientation == 6 || orientation == 7);
  } else {
    Fail("it is {}x{}, which is not the shape of the photo's stored {}x{}", mask.width(),
         mask.height(), width, height);
  }
  GreyImage fitted(width, height);
  for (int y = 0; y < height; ++y) {
    const std::uint8_t* start = mask.Row(0) + of_row[y];
    std::ranges::transform(of_column, fitted.Row(y), [&](std::size_t at) { return start[at]; });
  }
  return fitted;
}

void ApplyMask(const GreyImage& mask, Photo& photo) {
  GreyImage fitted =
      FitMask(mask, photo.pixels.width(), photo.pixels.height(), photo.metadata.orientation);
  for (std::size_t i = 0; i < photo.opacity.size(); ++i)
    fitted.Row(0)[i] &= photo.opacity.Row(0)[i];
  photo.opacity = std::move(fitted);
}

}  // namespace tiepoint
