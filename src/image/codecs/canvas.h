#pragma once

#include <cstdint>
#include <vector>

#include "image/pixels.h"

namespace tiepoint {

inline constexpr int kWhite16 = 65535;

// What a decoder hands over for each pixel.
struct SampleLayout {
  int colours = 1;     // Grey, or 3 for red, green and blue.
  bool alpha = false;  // Follows the colours.
  int white = 255;     // The largest value that the file can hold.
  bool lossy = false;

  int samples() const { return colours + (alpha ? 1 : 0); }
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
  enum class Purpose : std::uint8_t { kGrey, kColour, kMask };

  explicit Canvas(Purpose purpose) : purpose_(purpose) {}

  // Checks the size, and allocates.
  void Start(std::int64_t width, std::int64_t height, const SampleLayout& layout);
  // `Sample` has 8 or 16 bits, and no value is above the layout's white.
  template <class Sample>
  void Put(const Sample* samples, const PixelRun& run);
  // For a decoder that makes 8-bit grey itself, if that is the purpose.
  std::uint8_t* GreyRow(int y) { return grey_.Row(y); }

  // Cameras put 8, 10, 12 or 14 bits into 16-bit files, and only the values tell. If they did,
  // this narrows the range and returns true, and the file must be decoded again: holding the
  // samples instead would take up to eight times the memory.
  bool NarrowRange();

  Purpose purpose() const { return purpose_; }
  int width() const { return width_; }
  int height() const { return height_; }

  GreyImage TakeGrey() { return std::move(grey_); }  // Or the mask.
  GreyImage TakeOpacity() { return std::move(opacity_); }
  ColourImage TakeColours() { return {width_, height_, std::move(colours_)}; }

 private:
  template <class Sample>
  void NoteLargestValues(const Sample* samples, int count);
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
  std::vector<std::uint8_t> byte_of_value_;

  // These four concern 16-bit files.
  int used_white_ = kWhite16;
  int used_opaque_ = kWhite16;
  int largest_colour_ = 0;
  int largest_alpha_ = 0;

  GreyImage grey_;
  GreyImage opacity_;
  LargeBuffer<Colour> colours_;
};

}  // namespace tiepoint
