#include "video/frame_jpeg.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "image/jpeg_writer.h"

// On Arm the library fuses products with sums, and so rounds otherwise than these tests do.
#ifdef __x86_64__

namespace tiepoint::test {
namespace {

// Converts one pixel at a time, with the roundings by which stored frames are recognised.
std::string EncodeFramePlainly(const VideoFrame& frame) {
  const float kr = frame.matrix.red_weight_in_luma;
  const float kb = frame.matrix.blue_weight_in_luma;
  const float chroma_gain = frame.full_range ? 1 : 255.F / 224;
  const auto fill_row = [&](int y, std::uint8_t* rgb) {
    for (int x = 0; x < frame.luma.width(); ++x) {
      const int luma = frame.luma.Row(y)[x];
      const float grey = frame.full_range ? luma : (luma - 16) * (255.F / 219);
      const int cr = frame.red_chroma.Row(y / 2)[x / 2] - 128;
      const int cb = frame.blue_chroma.Row(y / 2)[x / 2] - 128;
      const float red = cr * (2 * (1 - kr) * chroma_gain);
      const float blue = cb * (2 * (1 - kb) * chroma_gain);
      const float green = (kr * red + kb * blue) * (-1 / (1 - kr - kb));
      for (const float difference : {red, green, blue})
        *rgb++ = static_cast<std::uint8_t>(std::clamp(grey + difference + 0.5F, 0.F, 255.F));
    }
  };
  return EncodeJpeg(frame.luma.width(), frame.luma.height(), fill_row, kJpegCommentMarkingFrames);
}

VideoFrame FrameOfNoise(int width, int height) {
  VideoFrame frame;
  frame.luma = GreyImage(width, height);
  frame.blue_chroma = GreyImage((width + 1) / 2, (height + 1) / 2);
  frame.red_chroma = GreyImage((width + 1) / 2, (height + 1) / 2);
  std::mt19937 random(width);
  for (GreyImage* plane : {&frame.luma, &frame.blue_chroma, &frame.red_chroma})
    std::generate_n(plane->Row(0), plane->size(), std::ref(random));
  return frame;
}

TEST(EncodeFrame, GivesThePlainConversionsBytesWithEveryInstructionSet) {
  for (const int side : {1, 8, 9, 10, 17, 18, 401}) {
    VideoFrame frame = FrameOfNoise(side, side);
    for (const YCbCrMatrix matrix : {kBt601, kBt709, kBt2020}) {
      for (const bool full_range : {false, true}) {
        frame.matrix = matrix;
        frame.full_range = full_range;
        const std::string plain = EncodeFramePlainly(frame);
        for (const InstructionSet set : SupportedInstructionSets())
          EXPECT_TRUE(EncodeFrame(frame, set) == plain) << side << " px with " << Name(set);
      }
    }
  }
}

}  // namespace
}  // namespace tiepoint::test

#endif
