#pragma once

#include <cstdint>
#include <vector>

#include "image/codecs/value_range.h"
#include "image/pixels.h"

namespace tiepoint {

inline constexpr int kMax16BitValue = 65535;
// The PixelSampleLayout::max_value of samples that arrive as floats, and so have no fixed maximum.
inline constexpr int kMaxValueMeaningFloatSamples = 0;

// Describes the interleaved samples that a decoder gives for each pixel.
struct PixelSampleLayout {
  // This is 1 for grey, or 3 for red, green and blue.
  int colour_channels = 1;
  // If this is true, an alpha sample follows each pixel's colours.
  bool has_alpha = false;
  // The largest value that the file's samples can hold, or kMaxValueMeaningFloatSamples.
  int max_value = 255;
  // This is true if compression may have added noise, which matters to the black of a mask.
  bool is_lossy = false;

  int channels() const { return colour_channels + (has_alpha ? 1 : 0); }
  // Returns whether the samples are floats or have more than 8 bits.
  bool IsHighBitDepth() const {
    return max_value == kMaxValueMeaningFloatSamples || max_value > 255;
  }
};

// A run of `count` pixels in row `y`, starting at column `x` and lying `step` columns apart.
struct PixelRun {
  int y = 0;
  int x = 0;
  int count = 0;
  int step = 1;
};

// The destination of every decoder. It converts samples to 8-bit grey, 8-bit colour or a mask as
// they arrive, so that the image need never be held at its own depth.
class DecoderCanvas {
 public:
  // What a canvas makes of the file. kSizeOnly learns the image's size and decodes no pixels.
  enum class OutputKind : std::uint8_t { kGrey, kColour, kMask, kSizeOnly };

  // For OutputKind::kSizeOnly, Start() throws this to stop the decoder after the header.
  struct StoppedAfterHeader : std::exception {};

  explicit DecoderCanvas(OutputKind output_kind) : output_kind_(output_kind) {}

  // Checks the image's size and allocates the output. A decoder calls it before giving any pixels.
  void Start(std::int64_t width, std::int64_t height, const PixelSampleLayout& layout);
  // Converts and stores a run of pixels. `Sample` is an 8-bit or 16-bit integer no larger than the
  // layout's `max_value`, or a float for kMaxValueMeaningFloatSamples. A float that is not finite
  // is transparent.
  template <class Sample>
  void PutPixels(const Sample* samples, const PixelRun& run);
  // Returns an output row for a decoder that makes 8-bit grey itself. The purpose must be kGrey.
  std::uint8_t* GreyRow(int y) { return grey_.Row(y); }
  // Does the same for a decoder that makes opaque 8-bit RGB itself. The purpose must be kColour.
  std::uint8_t* ColourRow(int y) {
    return reinterpret_cast<std::uint8_t*>(&colours_[std::size_t{1} * y * width_]);
  }

  // Chooses which values of a high-bit-depth image become black and white, once all have been seen.
  // Returns true if the choice differs from what the first pass assumed, so that the file must be
  // decoded again. Keeping the samples instead would take up to eight times the memory.
  bool ChooseValueRange();

  // Returns whether the chosen value range differs from the full range of the image's bit depth.
  bool IsContrastStretched() const { return is_contrast_stretched_; }

  OutputKind output_kind() const { return output_kind_; }
  int width() const { return width_; }
  int height() const { return height_; }

  // Moves out the grey image, or the mask if the purpose is kMask.
  GreyImage TakeGrey() { return std::move(grey_); }
  // Moves out the image for Photo::opacity, which is empty if no pixel was transparent.
  GreyImage TakeOpacity() { return std::move(opacity_); }
  ColourImage TakeColours() { return {width_, height_, std::move(colours_)}; }

 private:
  // Converts a sample to 8 bits by the current value range.
  template <class Sample>
  std::uint8_t ScaleSampleToByte(Sample value) const;
  // Returns a pixel's opacity, from 0 for transparent to 1 for opaque.
  template <class Sample>
  float OpacityOf(const Sample* pixel) const;
  // Records the maxima and the sampled values from which ChooseValueRange() decides.
  template <class Sample>
  void GatherValueRangeStatistics(const Sample* samples, const PixelRun& run);
  template <class Sample>
  void PutGrey(const Sample* samples, const PixelRun& run);
  // Blends the pixels over kGreyForMaskedPixels as a viewer would, so that nothing erased shows
  // again.
  template <class Sample>
  void PutColours(const Sample* samples, const PixelRun& run);
  template <class Sample>
  void PutMask(const Sample* samples, const PixelRun& run);
  // Marks the pixels that are at least half transparent, in the mask or in the opacity image.
  template <class Sample>
  void PutTransparency(const Sample* samples, const PixelRun& run);

  OutputKind output_kind_;
  int width_ = 0;
  int height_ = 0;
  PixelSampleLayout layout_;
  BlackAndWhitePoints value_range_;
  // The alpha value that means fully opaque.
  float fully_opaque_alpha_ = 255;
  // A look-up table from integer sample values to 8-bit values.
  std::vector<std::uint8_t> byte_by_sample_value_;

  // This is true once ChooseValueRange() has run for a high-bit-depth image, and so in a second
  // pass.
  bool is_value_range_final_ = false;
  bool is_contrast_stretched_ = false;
  // The spacing of the grid of pixels whose values are sampled to choose the value range.
  int range_sampling_step_px_ = 1;
  std::vector<float> values_sampled_for_range_;
  float max_colour_value_ = 0;
  float max_alpha_value_ = 0;

  GreyImage grey_;
  GreyImage opacity_;
  LargeBuffer<Colour> colours_;
};

}  // namespace tiepoint
