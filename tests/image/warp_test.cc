#include "image/warp.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

#include "image/wrapping_warp.h"

namespace tiepoint {
namespace {

using Position = ImageWarp::Position;

// Samples one channel in plain floating point.
double PlainBilinearSample(const ColourImage& image, Position position, int channel) {
  const double x = std::clamp(position[0] - 0.5, 0.0, image.width - 1.0);
  const double y = std::clamp(position[1] - 0.5, 0.0, image.height - 1.0);
  double sum = 0;
  for (int row = 0; row < image.height; ++row) {
    const double row_weight = std::max(0.0, 1 - std::abs(row - y));
    for (int column = 0; row_weight > 0 && column < image.width; ++column) {
      sum += row_weight * std::max(0.0, 1 - std::abs(column - x)) *
             image.pixels[row * image.width + column][channel];
    }
  }
  return sum;
}

ColourImage NoiseImage(int width, int height) {
  ColourImage image{width, height, MakeLargeBuffer<Colour>(std::size_t{1} * width * height)};
  std::mt19937 random(width);
  for (int i = 0; i < width * height; ++i) {
    for (std::uint8_t& value : image.pixels[i]) value = random() % 256;
  }
  return image;
}

TEST(ImageWarp, AgreesWithPlainSamplingInColourAndGrey) {
  const ColourImage source = NoiseImage(61, 47);
  GreyImage green(source.width, source.height);
  for (int i = 0; i < source.width * source.height; ++i) green.Row(0)[i] = source.pixels[i][1];
  // It is slightly curved, and reaches beyond all four edges of the source.
  const auto source_of = [](Position p) {
    return Position{1.9 * p[0] + 0.1 * p[1] - 4 + 1e-4 * p[1] * p[1],
                    2.1 * p[1] - 0.2 * p[0] + 0.3};
  };
  constexpr int kWidth = 37;
  constexpr int kHeight = 29;
  for (const int side : {1, 2, 3}) {
    const ImageWarp warp(kWidth, kHeight, side, source_of);
    std::vector<Colour> rgb(kWidth);
    std::vector<std::uint8_t> grey(kWidth);
    for (int y = 0; y < kHeight; ++y) {
      warp.WarpRow(source, y, reinterpret_cast<std::uint8_t*>(rgb.data()));
      warp.WarpRow(green, y, grey.data());
      for (int x = 0; x < kWidth; ++x) {
        EXPECT_EQ(grey[x], rgb[x][1]);
        const int channel = (x + y) % 3;
        double sum = 0;
        for (int i = 0; i < side; ++i) {
          for (int j = 0; j < side; ++j)
            sum += PlainBilinearSample(
                source, source_of({x + (i + 0.5) / side, y + (j + 0.5) / side}), channel);
        }
        ASSERT_NEAR(rgb[x][channel], sum / (side * side), 2) << side << " at " << x << ", " << y;
      }
    }
  }
}

TEST(WrappingWarp, AgreesWithPlainSamplingAcrossTheSeamAndRoundAPole) {
  const ColourImage source = NoiseImage(96, 48);
  // Plain sampling finds the columns beyond the seam in a copy that is three times as wide.
  ColourImage tiled{3 * source.width, source.height,
                    MakeLargeBuffer<Colour>(std::size_t{3} * source.width * source.height)};
  for (int i = 0; i < tiled.width * tiled.height; ++i)
    tiled.pixels[i] = source.pixels[i / tiled.width * source.width + i % source.width];
  constexpr int kSide = 201;
  const auto source_of = [](Position p) {
    const auto [x, y] = Position{p[0] - 100.2, p[1] - 100.1};
    return Position{48 + 48 * std::atan2(x, y) / std::numbers::pi, std::hypot(x, y) / 8};
  };
  const WrappingWarp warp(kSide, 1, source_of);
  std::vector<Colour> row(kSide);
  for (int y = 0; y < kSide; y += 4) {
    warp.WarpRow(source, y, reinterpret_cast<std::uint8_t*>(row.data()));
    for (int x = 0; x < kSide; ++x) {
      const auto [u, v] = source_of({x + 0.5, y + 0.5});
      // Noise changes by up to 255 a pixel, so this allows an error of a twentieth of one.
      ASSERT_NEAR(row[x][x % 3], PlainBilinearSample(tiled, {u + source.width, v}, x % 3), 13)
          << x << ", " << y;
    }
  }
}

TEST(ImageWarp, TheIdentityCopiesEveryPixel) {
  const ColourImage source = NoiseImage(24, 9);
  const ImageWarp warp(source.width, source.height, 1, std::identity());
  std::vector<Colour> row(source.width);
  for (int y = 0; y < source.height; ++y) {
    warp.WarpRow(source, y, reinterpret_cast<std::uint8_t*>(row.data()));
    EXPECT_TRUE(
        std::equal(row.begin(), row.end(), &source.pixels[std::size_t{1} * y * source.width]));
  }
}

}  // namespace
}  // namespace tiepoint
