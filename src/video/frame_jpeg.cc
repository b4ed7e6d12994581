#include "video/frame_jpeg.h"

#include "base/inline.h"
#include "image/jpeg_writer.h"

namespace tiepoint {
namespace {

std::uint8_t ToByte(float value) {
  return static_cast<std::uint8_t>(Clamp(value + 0.5F, 0.F, 255.F));
}

// Chroma is repeated, not interpolated: JPEG averages the same four pixels again.
void ConvertRow(const VideoFrame& frame, int y, std::uint8_t* rgb) {
  const float black = frame.full_range ? 0 : 16;
  const float luma_gain = frame.full_range ? 1 : 255.F / 219;
  const float chroma_gain = frame.full_range ? 1 : 255.F / 224;
  const auto [red_share, blue_share] = frame.matrix;
  const float red_gain = 2 * (1 - red_share) * chroma_gain;
  const float blue_gain = 2 * (1 - blue_share) * chroma_gain;
  const float green_gain = -1 / (1 - red_share - blue_share);
  const std::uint8_t* luma = frame.luma.Row(y);
  const std::uint8_t* red_chroma = frame.red_chroma.Row(y / 2);
  const std::uint8_t* blue_chroma = frame.blue_chroma.Row(y / 2);
  for (int x = 0, width = frame.luma.width(); x < width; ++x) {
    const int pair = x / 2;
    const float grey = (luma[x] - black) * luma_gain;
    const float red = (red_chroma[pair] - 128) * red_gain;
    const float blue = (blue_chroma[pair] - 128) * blue_gain;
    rgb[3 * x] = ToByte(grey + red);
    rgb[3 * x + 1] = ToByte(grey + (red_share * red + blue_share * blue) * green_gain);
    rgb[3 * x + 2] = ToByte(grey + blue);
  }
}

}  // namespace

std::string EncodeJpeg(const VideoFrame& frame, std::string_view comment) {
  const auto fill_row = [&](int y, std::uint8_t* rgb) { ConvertRow(frame, y, rgb); };
  return EncodeJpeg(frame.luma.width(), frame.luma.height(), fill_row, comment);
}

}  // namespace tiepoint
