#include "image/codecs/canvas.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"

namespace tiepoint {
namespace {

// The range of a deep image is taken from a grid of about this many pixels.
constexpr double kSampledPixels = 1 << 16;

// ITU-R BT.601, as in JPEG. The weights sum to 2^16.
std::uint32_t Luma(std::uint32_t red, std::uint32_t green, std::uint32_t blue) {
  return (19595 * red + 38470 * green + 7471 * blue + 32768) >> 16;
}

std::uint8_t Scaled(double value, ValueRange range) {
  const double scaled = 255 * (value - range.black) / (range.white - range.black);
  return scaled > 0 ? static_cast<std::uint8_t>(std::lround(std::min(scaled, 255.0))) : 0;
}

}  // namespace

void Canvas::Start(std::int64_t width, std::int64_t height, const SampleLayout& layout) {
  GreyImage::CheckSize(width, height);
  if (width == 0 || height == 0) Fail("the image has no pixels: it is {}x{}", width, height);
  width_ = static_cast<int>(width);
  height_ = static_cast<int>(height);
  if (purpose_ == Purpose::kSize) throw HeaderRead();
  layout_ = layout;
  opacity_ = {};
  if (!is_settled_) {
    if (purpose_ == Purpose::kColour) {
      colours_ = MakeLargeBuffer<Colour>(width * height);
    } else {
      grey_ = GreyImage(width, height);
    }
    opaque_ = std::max(layout.white, 1);
    range_ = {0, opaque_};
    sample_step_ = static_cast<int>(std::max(1.0, std::sqrt(width * height / kSampledPixels)));
  }
  byte_of_value_.resize(layout.white + 1);
  for (int value = 0; value <= layout.white; ++value) byte_of_value_[value] = Scaled(value, range_);
}

bool Canvas::SettleRange() {
  if (!layout_.IsDeep()) return false;
  is_settled_ = true;
  const std::pair assumed(range_, opaque_);
  // Cameras put 8, 10, 12 or 14 bits into 16-bit files, so that depth says nothing.
  const bool has_depth = layout_.white != kWhite16 && layout_.white != kNoWhite;
  if (!has_depth && largest_alpha_ == WhiteThatHolds(largest_alpha_)) opaque_ = largest_alpha_;
  if (purpose_ != Purpose::kMask) {
    range_ = RobustRange(std::move(sample_), has_depth ? layout_.white : 0, layout_.colours == 1);
    const int plain_white = has_depth ? layout_.white : WhiteThatHolds(largest_colour_);
    is_stretched_ = range_ != ValueRange{0, 1.0 * plain_white};
  }
  return std::pair(range_, opaque_) != assumed;
}

template <class Sample>
void Canvas::Put(const Sample* samples, const PixelRun& run) {
  if (layout_.IsDeep() && !is_settled_) NoteValues(samples, run);
  if (purpose_ == Purpose::kColour) return PutColours(samples, run);
  if (purpose_ == Purpose::kGrey) {
    PutGrey(samples, run);
  } else {
    PutMask(samples, run);
  }
  if (layout_.alpha || std::is_floating_point_v<Sample>) PutTransparency(samples, run);
}

template <class Sample>
std::uint8_t Canvas::ByteOf(Sample value) const {
  if constexpr (std::is_floating_point_v<Sample>) {
    return Scaled(value, range_);
  } else {
    return byte_of_value_[value];
  }
}

// Returns a value from 0 to 1.
template <class Sample>
float Canvas::OpacityOf(const Sample* pixel) const {
  if constexpr (std::is_floating_point_v<Sample>) {
    if (!std::all_of(pixel, pixel + layout_.samples(), [](float v) { return std::isfinite(v); }))
      return 0;
  }
  return layout_.alpha ? std::clamp(pixel[layout_.colours] / opaque_, 0.0f, 1.0f) : 1;
}

template <class Sample>
void Canvas::NoteValues(const Sample* samples, const PixelRun& run) {
  const int colours = layout_.colours;
  const bool is_sampled_row = run.y % sample_step_ == 0;
  for (int i = 0; i < run.count; ++i, samples += layout_.samples()) {
    if (OpacityOf(samples) == 0) continue;  // Holes are often filled with the largest value.
    if (layout_.alpha) largest_alpha_ = std::max<float>(largest_alpha_, samples[colours]);
    largest_colour_ =
        std::max<float>(largest_colour_, *std::max_element(samples, samples + colours));
    if (is_sampled_row && (run.x + i * run.step) % sample_step_ == 0)
      sample_.insert(sample_.end(), samples, samples + colours);
  }
}

template <class Sample>
void Canvas::PutGrey(const Sample* samples, const PixelRun& run) {
  const auto [y, x, count, step] = run;
  std::uint8_t* out = grey_.Row(y) + x;
  const int stride = layout_.samples();
  if (stride == 1 && step == 1 && layout_.white == 255) {
    std::copy_n(samples, count, out);
  } else if (layout_.colours == 1) {
    for (int i = 0; i < count; ++i, samples += stride) out[i * step] = ByteOf(*samples);
  } else {
    for (int i = 0; i < count; ++i, samples += stride)
      out[i * step] = Luma(ByteOf(samples[0]), ByteOf(samples[1]), ByteOf(samples[2]));
  }
}

// Draws the pixels over a neutral grey as a viewer would, so that nothing erased comes back.
template <class Sample>
void Canvas::PutColours(const Sample* samples, const PixelRun& run) {
  const auto [y, x, count, step] = run;
  Colour* out = colours_.get() + static_cast<std::size_t>(y) * width_ + x;
  const int stride = layout_.samples();
  const int next = layout_.colours == 3 ? 1 : 0;
  for (int i = 0; i < count; ++i, samples += stride) {
    Colour colour{ByteOf(samples[0]), ByteOf(samples[next]), ByteOf(samples[2 * next])};
    if (const float opacity = OpacityOf(samples); opacity < 1) {
      const float shown = opacity > 0.5f ? opacity : 0;
      for (std::uint8_t& value : colour)
        value = std::lround(shown * value + (1 - shown) * kHiddenGrey);
    }
    out[i * step] = colour;
  }
}

template <class Sample>
void Canvas::PutMask(const Sample* samples, const PixelRun& run) {
  const auto [y, x, count, step] = run;
  std::uint8_t* out = grey_.Row(y) + x;
  const SampleLayout layout = layout_;
  const int black = layout.lossy ? layout.white / 2 : 0;
  for (int i = 0; i < count; ++i, samples += layout.samples()) {
    out[i * step] = *std::max_element(samples, samples + layout.colours) > black ? 255 : 0;
  }
}

template <class Sample>
void Canvas::PutTransparency(const Sample* samples, const PixelRun& run) {
  GreyImage& marked = purpose_ == Purpose::kMask ? grey_ : opacity_;
  const int stride = layout_.samples();
  for (int i = 0; i < run.count; ++i, samples += stride) {
    if (OpacityOf(samples) > 0.5f) continue;
    if (marked.size() == 0) {
      marked = GreyImage(width_, height_);
      std::fill_n(marked.Row(0), marked.size(), 255);
    }
    marked.Row(run.y)[run.x + i * run.step] = 0;
  }
}

template void Canvas::Put(const std::uint8_t*, const PixelRun&);
template void Canvas::Put(const std::uint16_t*, const PixelRun&);
template void Canvas::Put(const float*, const PixelRun&);

}  // namespace tiepoint
