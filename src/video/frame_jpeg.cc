// Converts a frame from its clip's YCbCr to RGB for the JPEG encoder. With Y, Cb and Cr scaled to
// the full range, the chroma centred on 0, and the weights Kr and Kb of ITU-R BT.601, BT.709 or
// BT.2020, and with r = 2 (1 - Kr) Cr and b = 2 (1 - Kb) Cb:
//
//   R = Y + r
//   G = Y - (Kr r + Kb b) / (1 - Kr - Kb)
//   B = Y + b

#include "video/frame_jpeg.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <array>
#include <vector>

#include "base/inline.h"
#include "image/jpeg_writer.h"

namespace tiepoint {
namespace {

// One row of a frame, in the form in which only sums are left to do.
struct RowTerms {
  const std::uint8_t* luma;
  float black;
  float luma_gain;
  // These are R - Y, G - Y and B - Y for each pixel.
  std::array<const float*, 3> differences;
};

void WriteRgb(const RowTerms row, std::ptrdiff_t begin, std::ptrdiff_t end, std::uint8_t* rgb) {
#pragma omp simd
  for (std::ptrdiff_t x = begin; x < end; ++x) {
    const float grey = (row.luma[x] - row.black) * row.luma_gain;
    for (int channel = 0; channel < 3; ++channel) {
      const float value = grey + row.differences[channel][x];
      rgb[3 * x + channel] = static_cast<std::uint8_t>(Clamp(value + 0.5F, 0.F, 255.F));
    }
  }
}

#ifdef __x86_64__
// Does what WriteRgb() does for all but the row's last few pixels, and returns how many it wrote.
// Packing to bytes clamps them for nothing, which the compiler does not find by itself.
[[TIEPOINT_TARGET_AVX2]] std::ptrdiff_t WriteMostRgbWithAvx2(const RowTerms row,
                                                             std::ptrdiff_t width,
                                                             std::uint8_t* rgb) {
  constexpr int kPixelsPerVector = 8;
  // Each half of a vector holds four pixels, and is stored with four more bytes after them.
  constexpr int kBytesPerHalf = 12;
  constexpr int kPixelsOverwritten = 2;
  const __m256i interleave =
      _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11, 0, 0, 0, 0));
  std::ptrdiff_t x = 0;
  for (; x + kPixelsPerVector + kPixelsOverwritten <= width; x += kPixelsPerVector) {
    const __m128i luma = _mm_loadl_epi64(reinterpret_cast<const __m128i*>(row.luma + x));
    const __m256 grey =
        (_mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(luma)) - row.black) * row.luma_gain;
    __m256i channels[3];
    for (int i = 0; i < 3; ++i)
      channels[i] = _mm256_cvttps_epi32(grey + _mm256_loadu_ps(row.differences[i] + x) + 0.5F);
    const __m256i planar = _mm256_packus_epi16(_mm256_packs_epi32(channels[0], channels[1]),
                                               _mm256_packs_epi32(channels[2], channels[2]));
    const __m256i pixels = _mm256_shuffle_epi8(planar, interleave);
    _mm_storeu_si128(reinterpret_cast<__m128i*>(rgb + 3 * x), _mm256_castsi256_si128(pixels));
    _mm_storeu_si128(reinterpret_cast<__m128i*>(rgb + 3 * x + kBytesPerHalf),
                     _mm256_extracti128_si256(pixels, 1));
  }
  return x;
}
#endif

// Converts a frame's rows, which must be asked for from the top down. Chroma is repeated and not
// interpolated, because the JPEG encoder averages the same four pixels again.
class RowConverter {
 public:
  RowConverter(const VideoFrame& frame, InstructionSet instructions)
      : frame_(frame), instructions_(instructions) {
    for (std::vector<float>& terms : chroma_terms_)
      terms.resize(std::size_t{2} * frame.red_chroma.width());
  }

  void Convert(int y, std::uint8_t* rgb) {
    if (y % 2 == 0) Vectorized(instructions_, [&] { ComputeChromaTerms(y / 2); });
    const RowTerms row{frame_.luma.Row(y),
                       frame_.full_range ? 0.F : 16.F,
                       frame_.full_range ? 1 : 255.F / 219,
                       {chroma_terms_[0].data(), chroma_terms_[1].data(), chroma_terms_[2].data()}};
    std::ptrdiff_t written = 0;
#ifdef __x86_64__
    if (instructions_ != InstructionSet::kBaseline)
      written = WriteMostRgbWithAvx2(row, frame_.luma.width(), rgb);
#endif
    WriteRgb(row, written, frame_.luma.width(), rgb);
  }

 private:
  TIEPOINT_INLINE void ComputeChromaTerms(int chroma_y) {
    const float chroma_gain = frame_.full_range ? 1 : 255.F / 224;
    const float red_weight = frame_.matrix.red_weight_in_luma;
    const float blue_weight = frame_.matrix.blue_weight_in_luma;
    const float red_gain = 2 * (1 - red_weight) * chroma_gain;
    const float blue_gain = 2 * (1 - blue_weight) * chroma_gain;
    const float green_gain = -1 / (1 - red_weight - blue_weight);
    const std::uint8_t* red_chroma = frame_.red_chroma.Row(chroma_y);
    const std::uint8_t* blue_chroma = frame_.blue_chroma.Row(chroma_y);
    float* red = chroma_terms_[0].data();
    float* green = chroma_terms_[1].data();
    float* blue = chroma_terms_[2].data();
    const std::ptrdiff_t width = frame_.red_chroma.width();
#pragma omp simd
    for (std::ptrdiff_t x = 0; x < width; ++x) {
      const float r = (red_chroma[x] - 128) * red_gain;
      const float b = (blue_chroma[x] - 128) * blue_gain;
      red[2 * x] = red[2 * x + 1] = r;
      green[2 * x] = green[2 * x + 1] = (red_weight * r + blue_weight * b) * green_gain;
      blue[2 * x] = blue[2 * x + 1] = b;
    }
  }

  const VideoFrame& frame_;
  InstructionSet instructions_;
  // These are R - Y, G - Y and B - Y for each pixel of the latest pair of rows.
  std::array<std::vector<float>, 3> chroma_terms_;
};

}  // namespace

std::string EncodeFrame(const VideoFrame& frame, InstructionSet instructions) {
  RowConverter converter(frame, instructions);
  const auto fill_row = [&](int y, std::uint8_t* rgb) { converter.Convert(y, rgb); };
  return EncodeJpeg(frame.luma.width(), frame.luma.height(), fill_row, kJpegCommentMarkingFrames);
}

}  // namespace tiepoint
