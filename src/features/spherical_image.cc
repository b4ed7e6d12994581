#include "features/spherical_image.h"

#include <algorithm>
#include <cmath>

#include "features/pixels.h"

namespace tiepoint {
namespace {

// A descriptor of the coarsest octave reaches about this far in the working image. That image is
// the photo itself, or else about 32 times as wide as this.
constexpr int kReachOfDescriptorPx = 96;
constexpr int kMaxPhotoWidthPerSeamMargin = 32;
constexpr int kMinPhotoWidthPerSeamMargin = 8;

}  // namespace

int SeamMarginPx(int width) {
  return std::clamp(kReachOfDescriptorPx, width / kMaxPhotoWidthPerSeamMargin,
                    width / kMinPhotoWidthPerSeamMargin);
}

void CopyWithSeamMargins(const ImageView& photo, void* out) {
  const std::size_t row_bytes = photo.width * BytesPerPixel(photo.format);
  const std::size_t margin_bytes = SeamMarginPx(photo.width) * BytesPerPixel(photo.format);
  auto* next = static_cast<std::uint8_t*>(out);
  for (int y = 0; y < photo.height; ++y) {
    const std::uint8_t* row = static_cast<const std::uint8_t*>(photo.data) + y * photo.pitch_bytes;
    next = std::copy_n(row + row_bytes - margin_bytes, margin_bytes, next);
    next = std::copy_n(row, row_bytes, next);
    next = std::copy_n(row, margin_bytes, next);
  }
}

void WriteMaskWithSeamMargins(const ImageView& mask, int width, int height, std::uint8_t* out) {
  const std::size_t pitch = WidthWithSeamMargins(width);
  std::fill_n(out, pitch * height, 0);
  const auto polar_rows =
      static_cast<int>(std::lround(height * (90 - kMaxFeatureLatitudeDegrees) / 180));
  for (int y = polar_rows; y < height - polar_rows; ++y) {
    std::uint8_t* row = out + y * pitch + SeamMarginPx(width);
    if (mask.data == nullptr) {
      std::fill_n(row, width, UINT8_MAX);
    } else {
      std::copy_n(static_cast<const std::uint8_t*>(mask.data) + y * mask.pitch_bytes, width, row);
    }
  }
}

void RemoveSeamMargin(int width, Features& features) {
  const auto margin = static_cast<float>(SeamMarginPx(width));
  for (Keypoint& point : features.keypoints) point.x -= margin;
}

}  // namespace tiepoint
