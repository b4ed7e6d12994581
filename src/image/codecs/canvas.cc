#include "image/codecs/canvas.h"

#include <algorithm>
#include <span>

#include "base/fail.h"

namespace tiepoint {
namespace {

// ITU-R BT.601, as in JPEG. The weights sum to 2^16.
std::uint32_t Luma(std::uint32_t red, std::uint32_t green, std::uint32_t blue) {
  return (19595 * red + 38470 * green + 7471 * blue + 32768) >> 16;
}

// The white of the first of 8, 10, 12, 14 and 16 bits that holds the value.
int WhiteThatHolds(int value) {
  int white = 255;
  while (white < value) white = 4 * white + 3;
  return white;
}

}  // namespace

void Canvas::Start(std::int64_t width, std::int64_t height, const SampleLayout& layout) {
  GreyImage::CheckSize(width, height);
  if (width == 0 || height == 0) Fail("the image has no pixels: it is {}x{}", width, height);
  width_ = static_cast<int>(width);
  height_ = static_cast<int>(height);
  layout_ = layout;
  opacity_ = {};
  if (purpose_ == Purpose::kColour) {
    colours_ = MakeLargeBuffer<Colour>(width * height);
  } else {
    grey_ = GreyImage(width, height);
  }
  const int white = layout.white == kWhite16 ? used_white_ : layout.white;
  byte_of_value_.assign(layout.white + 1, 255);
  for (int value = 0; value < white; ++value) {
    byte_of_value_[value] = (255 * value + white / 2) / white;
  }
}

bool Canvas::NarrowRange() {
  if (layout_.white != kWhite16) return false;
  used_white_ = WhiteThatHolds(largest_colour_);
  if (largest_alpha_ == WhiteThatHolds(largest_alpha_)) used_opaque_ = largest_alpha_;
  return used_white_ != kWhite16 || used_opaque_ != kWhite16;
}

template <class Sample>
void Canvas::Put(const Sample* samples, const PixelRun& run) {
  if (layout_.white == kWhite16) NoteLargestValues(samples, run.count);
  if (purpose_ == Purpose::kColour) return PutColours(samples, run);
  purpose_ == Purpose::kGrey ? PutGrey(samples, run) : PutMask(samples, run);
  if (layout_.alpha) PutTransparency(samples, run);
}

template <class Sample>
void Canvas::NoteLargestValues(const Sample* samples, int count) {
  const int colours = layout_.colours;
  if (!layout_.alpha) {
    largest_colour_ =
        std::max<int>(largest_colour_, std::ranges::max(std::span(samples, count * colours)));
    return;
  }
  for (int i = 0; i < count; ++i, samples += colours + 1) {
    if (samples[colours] == 0) continue;  // Holes are often filled with the largest value.
    largest_alpha_ = std::max<int>(largest_alpha_, samples[colours]);
    largest_colour_ = std::max<int>(largest_colour_, *std::max_element(samples, samples + colours));
  }
}

template <class Sample>
void Canvas::PutGrey(const Sample* samples, const PixelRun& run) {
  const auto [y, x, count, step] = run;
  std::uint8_t* out = grey_.Row(y) + x;
  const std::uint8_t* byte_of = byte_of_value_.data();
  const int stride = layout_.samples();
  if (stride == 1 && step == 1 && layout_.white == 255) {
    std::copy_n(samples, count, out);
  } else if (layout_.colours == 1) {
    for (int i = 0; i < count; ++i, samples += stride) out[i * step] = byte_of[*samples];
  } else {
    for (int i = 0; i < count; ++i, samples += stride) {
      out[i * step] = Luma(byte_of[samples[0]], byte_of[samples[1]], byte_of[samples[2]]);
    }
  }
}

template <class Sample>
void Canvas::PutColours(const Sample* samples, const PixelRun& run) {
  const auto [y, x, count, step] = run;
  Colour* out = colours_.get() + static_cast<std::size_t>(y) * width_ + x;
  const std::uint8_t* byte_of = byte_of_value_.data();
  const int stride = layout_.samples();
  const int next = layout_.colours == 3 ? 1 : 0;
  for (int i = 0; i < count; ++i, samples += stride) {
    out[i * step] = {byte_of[samples[0]], byte_of[samples[next]], byte_of[samples[2 * next]]};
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
  const int half = (layout_.white == kWhite16 ? used_opaque_ : layout_.white) / 2;
  const int colours = layout_.colours;
  for (int i = 0; i < run.count; ++i, samples += colours + 1) {
    if (samples[colours] > half) continue;
    if (marked.size() == 0) {
      marked = GreyImage(width_, height_);
      std::fill_n(marked.Row(0), marked.size(), 255);
    }
    marked.Row(run.y)[run.x + i * run.step] = 0;
  }
}

template void Canvas::Put(const std::uint8_t*, const PixelRun&);
template void Canvas::Put(const std::uint16_t*, const PixelRun&);

}  // namespace tiepoint
