// Converts a frame from its clip's YCbCr to RGB for the JPEG encoder. With Y, Cb and Cr scaled to
// the full range, the chroma centred on 0, and the weights Kr and Kb of ITU-R BT.601, BT.709 or
// BT.2020, and with r = 2 (1 - Kr) Cr and b = 2 (1 - Kb) Cb:
//
//   R = Y + r
//   G = Y - (Kr r + Kb b) / (1 - Kr - Kb)
//   B = Y + b

#include "video/frame_jpeg.h"

#include "base/inline.h"
#include "image/jpeg_writer.h"

namespace tiepoint {
namespace {

std::uint8_t RoundToByte(float value) {
  return static_cast<std::uint8_t>(Clamp(value + 0.5F, 0.F, 255.F));
}

// Writes row `y` of the frame to `rgb`. Chroma is repeated and not interpolated, because the JPEG
// encoder averages the same four pixels again.
void ConvertRowToRgb(const VideoFrame& frame, int y, std::uint8_t* rgb) {
  const float black = frame.full_range ? 0 : 16;
  const float luma_gain = frame.full_range ? 1 : 255.F / 219;
  const float chroma_gain = frame.full_range ? 1 : 255.F / 224;
  const auto [red_weight_in_luma, blue_weight_in_luma] = frame.matrix;
  const float red_gain = 2 * (1 - red_weight_in_luma) * chroma_gain;
  const float blue_gain = 2 * (1 - blue_weight_in_luma) * chroma_gain;
  const float green_gain = -1 / (1 - red_weight_in_luma - blue_weight_in_luma);
  const std::uint8_t* luma = frame.luma.Row(y);
  const std::uint8_t* red_chroma = frame.red_chroma.Row(y / 2);
  const std::uint8_t* blue_chroma = frame.blue_chroma.Row(y / 2);
  for (int x = 0, width = frame.luma.width(); x < width; ++x) {
    const int chroma_x = x / 2;
    const float grey = (luma[x] - black) * luma_gain;
    const float red = (red_chroma[chroma_x] - 128) * red_gain;
    const float blue = (blue_chroma[chroma_x] - 128) * blue_gain;
    rgb[3 * x] = RoundToByte(grey + red);
    rgb[3 * x + 1] =
        RoundToByte(grey + (red_weight_in_luma * red + blue_weight_in_luma * blue) * green_gain);
    rgb[3 * x + 2] = RoundToByte(grey + blue);
  }
}

}  // namespace

std::string EncodeFrame(const VideoFrame& frame) {
  const auto fill_row = [&](int y, std::uint8_t* rgb) { ConvertRowToRgb(frame, y, rgb); };
  return EncodeJpeg(frame.luma.width(), frame.luma.height(), fill_row, kJpegCommentMarkingFrames);
}

}  // namespace tiepoint
