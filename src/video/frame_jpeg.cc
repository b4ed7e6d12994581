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

struct ConversionFactors {
  float black, luma_gain;
  float red_weight_in_luma, blue_weight_in_luma;
  float red_gain, blue_gain, green_gain;
};

ConversionFactors FactorsOf(const VideoFrame& frame) {
  const float chroma_gain = frame.full_range ? 1 : 255.F / 224;
  const auto [red_weight_in_luma, blue_weight_in_luma] = frame.matrix;
  return {.black = frame.full_range ? 0.F : 16.F,
          .luma_gain = frame.full_range ? 1 : 255.F / 219,
          .red_weight_in_luma = red_weight_in_luma,
          .blue_weight_in_luma = blue_weight_in_luma,
          .red_gain = 2 * (1 - red_weight_in_luma) * chroma_gain,
          .blue_gain = 2 * (1 - blue_weight_in_luma) * chroma_gain,
          .green_gain = -1 / (1 - red_weight_in_luma - blue_weight_in_luma)};
}

std::uint8_t RoundToByte(float value) {
  return static_cast<std::uint8_t>(Clamp(value + 0.5F, 0.F, 255.F));
}

// Writes row `y` of the frame to `rgb`, from pixel `begin` on. Chroma is repeated and not
// interpolated, because the JPEG encoder averages the same four pixels again.
void ConvertRowToRgb(const VideoFrame& frame, int y, int begin, std::uint8_t* rgb) {
  const auto [black, luma_gain, red_weight_in_luma, blue_weight_in_luma, red_gain, blue_gain,
              green_gain] = FactorsOf(frame);
  const std::uint8_t* luma = frame.luma.Row(y);
  const std::uint8_t* red_chroma = frame.red_chroma.Row(y / 2);
  const std::uint8_t* blue_chroma = frame.blue_chroma.Row(y / 2);
  for (int x = begin, width = frame.luma.width(); x < width; ++x) {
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

#ifdef __x86_64__
// Gives the bytes of ConvertRowToRgb() with AVX2. The rows must be asked for from the top down.
class Avx2RowConverter {
 public:
  explicit Avx2RowConverter(const VideoFrame& frame) : frame_(frame), factors_(FactorsOf(frame)) {
    for (std::vector<float>& terms : chroma_terms_)
      terms.resize(std::size_t{2} * frame.red_chroma.width());
  }

  // Writes all but the row's last few pixels, and returns how many it wrote. Packing to bytes
  // clamps them for nothing, which the compiler does not find by itself.
  [[TIEPOINT_TARGET_AVX2]] int ConvertMostOfRow(int y, std::uint8_t* rgb) {
    if (y % 2 == 0) ComputeChromaTerms(y / 2);
    constexpr int kPixelsPerVector = 8;
    // Each half of a vector holds four pixels, and is stored with four more bytes after them.
    constexpr int kBytesPerHalf = 12;
    constexpr int kPixelsOverwritten = 2;
    const __m256i interleave = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11, 0, 0, 0, 0));
    const std::uint8_t* luma_row = frame_.luma.Row(y);
    const float black = factors_.black;
    const float luma_gain = factors_.luma_gain;
    const int width = frame_.luma.width();
    const std::array<const float*, 3> differences{chroma_terms_[0].data(), chroma_terms_[1].data(),
                                                  chroma_terms_[2].data()};
    std::ptrdiff_t x = 0;
    for (; x + kPixelsPerVector + kPixelsOverwritten <= width; x += kPixelsPerVector) {
      const __m128i luma = _mm_loadl_epi64(reinterpret_cast<const __m128i*>(luma_row + x));
      const __m256 grey = (_mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(luma)) - black) * luma_gain;
      __m256i channels[3];
      for (int i = 0; i < 3; ++i)
        channels[i] = _mm256_cvttps_epi32(grey + _mm256_loadu_ps(differences[i] + x) + 0.5F);
      const __m256i planar = _mm256_packus_epi16(_mm256_packs_epi32(channels[0], channels[1]),
                                                 _mm256_packs_epi32(channels[2], channels[2]));
      const __m256i pixels = _mm256_shuffle_epi8(planar, interleave);
      _mm_storeu_si128(reinterpret_cast<__m128i*>(rgb + 3 * x), _mm256_castsi256_si128(pixels));
      _mm_storeu_si128(reinterpret_cast<__m128i*>(rgb + 3 * x + kBytesPerHalf),
                       _mm256_extracti128_si256(pixels, 1));
    }
    return static_cast<int>(x);
  }

 private:
  [[TIEPOINT_TARGET_AVX2]] void ComputeChromaTerms(int chroma_y) {
    const ConversionFactors factors = factors_;
    const std::uint8_t* red_chroma = frame_.red_chroma.Row(chroma_y);
    const std::uint8_t* blue_chroma = frame_.blue_chroma.Row(chroma_y);
    float* red = chroma_terms_[0].data();
    float* green = chroma_terms_[1].data();
    float* blue = chroma_terms_[2].data();
    const std::ptrdiff_t width = frame_.red_chroma.width();
#pragma omp simd
    for (std::ptrdiff_t x = 0; x < width; ++x) {
      const float r = (red_chroma[x] - 128) * factors.red_gain;
      const float b = (blue_chroma[x] - 128) * factors.blue_gain;
      red[2 * x] = red[2 * x + 1] = r;
      green[2 * x] = green[2 * x + 1] =
          (factors.red_weight_in_luma * r + factors.blue_weight_in_luma * b) * factors.green_gain;
      blue[2 * x] = blue[2 * x + 1] = b;
    }
  }

  const VideoFrame& frame_;
  ConversionFactors factors_;
  // These are R - Y, G - Y and B - Y for each pixel of the latest pair of rows.
  std::array<std::vector<float>, 3> chroma_terms_;
};
#endif

}  // namespace

std::string EncodeFrame(const VideoFrame& frame, [[maybe_unused]] InstructionSet instructions) {
#ifdef __x86_64__
  Avx2RowConverter converter(frame);
#endif
  const auto fill_row = [&](int y, std::uint8_t* rgb) {
    int written = 0;
#ifdef __x86_64__
    if (instructions != InstructionSet::kBaseline) written = converter.ConvertMostOfRow(y, rgb);
#endif
    ConvertRowToRgb(frame, y, written, rgb);
  };
  return EncodeJpeg(frame.luma.width(), frame.luma.height(), fill_row, kJpegCommentMarkingFrames);
}

}  // namespace tiepoint
