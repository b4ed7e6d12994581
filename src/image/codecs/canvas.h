#pragma once

#include <cstdint>
#include <vector>

#include "image/codecs/value_range.h"
#include "image/pixels.h"

namespace tiepoint {

inline constexpr int kWhite16 = 65535;
// This stands for the white of samples that come as floats, and have none.
inline constexpr int kNoWhite = 0;

// What a decoder hands over for each pixel.
struct SampleLayout {
  int colours = 1;     // Grey, or 3 for red, green and blue.
  bool alpha = false;  // Follows the colours.
  int white = 255;     // The largest value that the file can hold.
  bool lossy = false;

  int samples() const { return colours + (alpha ? 1 : 0); }
  bool IsDeep() const { return white == kNoWhite || white > 255; }
};

// `count` pixels of row `y`, from column `x` on and `step` columns apart.
struct PixelRun {
  int y = 0;
  int x = 0;
  int count = 0;
  int step = 1;
};

// Turns any decoder's samples into 8-bit grey, 8-bit colour or a mask, as they arrive.
class Canvas {
 public:
  enum class Purpose : std::uint8_t { kGrey, kColour, kMask, kSize };

  // For Purpose::kSize, Start() throws this to stop the decoder after its header.
  struct HeaderRead : std::exception {};

  explicit Canvas(Purpose purpose) : purpose_(purpose) {}

  // Checks the size, and allocates.
  void Start(std::int64_t width, std::int64_t height, const SampleLayout& layout);
  // `Sample` has 8 or 16 bits and no value above the layout's white, or is float if that has none.
  // A float that is not finite is transparent.
  template <class Sample>
  void Put(const Sample* samples, const PixelRun& run);
  // For a decoder that makes 8-bit grey itself, if that is the purpose.
  std::uint8_t* GreyRow(int y) { return grey_.Row(y); }

  // Only its values tell which part of its depth a deep image uses. If that is not the part that
  // was assumed, this takes it and returns true, and the file must be decoded again: holding the
  // samples instead would take up to eight times the memory.
  bool SettleRange();

  // Tells whether the range is other than from 0 to the white of the depth that holds every value.
  bool IsStretched() const { return is_stretched_; }

  Purpose purpose() const { return purpose_; }
  int width() const { return width_; }
  int height() const { return height_; }

  GreyImage TakeGrey() { return std::move(grey_); }  // Or the mask.
  GreyImage TakeOpacity() { return std::move(opacity_); }
  ColourImage TakeColours() { return {width_, height_, std::move(colours_)}; }

 private:
  template <class Sample>
  std::uint8_t ByteOf(Sample value) const;
  template <class Sample>
  float OpacityOf(const Sample* pixel) const;
  template <class Sample>
  void NoteValues(const Sample* samples, const PixelRun& run);
  template <class Sample>
  void PutGrey(const Sample* samples, const PixelRun& run);
  template <class Sample>
  void PutColours(const Sample* samples, const PixelRun& run);
  template <class Sample>
  void PutMask(const Sample* samples, const PixelRun& run);
  template <class Sample>
  void PutTransparency(const Sample* samples, const PixelRun& run);

  Purpose purpose_;
  int width_ = 0;
  int height_ = 0;
  SampleLayout layout_;
  ValueRange range_;
  float opaque_ = 255;
  std::vector<std::uint8_t> byte_of_value_;

  // These concern deep files.
  bool is_settled_ = false;
  bool is_stretched_ = false;
  int sample_step_ = 1;
  std::vector<float> sample_;
  float largest_colour_ = 0;
  float largest_alpha_ = 0;

  GreyImage grey_;
  GreyImage opacity_;
  LargeBuffer<Colour> colours_;
};

}  // namespace tiepoint
