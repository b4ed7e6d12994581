// The map is evaluated at the ends and in the middle of each short run of samples. The others are
// interpolated if those three lie in line, and evaluated too if they do not.

#include "image/wrapping_warp.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/inline.h"

namespace tiepoint {
namespace {

constexpr std::size_t kSamplesPerHalfRun = 8;
// Interpolation over half a run is off by about a quarter of this.
constexpr double kMaxBendOfRunPx = 0.1;

using SourcePosition = WrappingWarp::Position;

bool LieInLine(const SourcePosition& start, const SourcePosition& middle,
               const SourcePosition& end) {
  return std::abs(std::midpoint(start[0], end[0]) - middle[0]) < kMaxBendOfRunPx &&
         std::abs(std::midpoint(start[1], end[1]) - middle[1]) < kMaxBendOfRunPx;
}

// Adds a bilinear sample to `sums`. The position must lie within the source.
template <int kChannels>
void AddWrappedSample(const std::uint8_t* source, int width, int height,
                      const SourcePosition& position, float* sums) {
  // These count from the centre of the pixel before the first, and so are not negative.
  const auto x = static_cast<float>(position[0] + 0.5);
  const auto y = static_cast<float>(position[1] + 0.5);
  const auto right = static_cast<int>(x);
  const auto below = static_cast<int>(y);
  const float right_share = x - static_cast<float>(right);
  const float below_share = y - static_cast<float>(below);
  const std::size_t left_offset = std::size_t{kChannels} * (right > 0 ? right - 1 : width - 1);
  const std::size_t right_offset = std::size_t{kChannels} * (right < width ? right : 0);
  for (const auto& [row, share] : {std::pair(std::max(below - 1, 0), 1 - below_share),
                                   std::pair(std::min(below, height - 1), below_share)}) {
    const std::uint8_t* pixels = source + std::size_t{kChannels} * width * row;
    for (int c = 0; c < kChannels; ++c) {
      const float left = pixels[left_offset + c];
      sums[c] += share * (left + right_share * (pixels[right_offset + c] - left));
    }
  }
}

}  // namespace

std::vector<SourcePosition> WrappingWarp::PositionsOfSampleRow(int sample_y) const {
  const auto evaluate = [&](std::size_t i) {
    return source_of_({(i + 0.5) / samples_per_side_, (sample_y + 0.5) / samples_per_side_});
  };
  constexpr std::size_t kRun = 2 * kSamplesPerHalfRun;
  const std::size_t end =
      DivideRoundingUp(std::size_t{1} * width_ * samples_per_side_, kRun) * kRun;
  std::vector<Position> positions(end + 1);
  for (std::size_t i = 0; i <= end; i += kSamplesPerHalfRun) positions[i] = evaluate(i);
  for (std::size_t start = 0; start < end; start += kSamplesPerHalfRun) {
    const Position* run = &positions[start / kRun * kRun];
    const bool is_straight = LieInLine(run[0], run[kSamplesPerHalfRun], run[kRun]);
    const Position from = positions[start];
    const Position to = positions[start + kSamplesPerHalfRun];
    for (std::size_t i = 1; i < kSamplesPerHalfRun; ++i) {
      const double share = static_cast<double>(i) / kSamplesPerHalfRun;
      positions[start + i] = is_straight ? Position{from[0] + share * (to[0] - from[0]),
                                                    from[1] + share * (to[1] - from[1])}
                                         : evaluate(start + i);
    }
  }
  return positions;
}

template <int kChannels>
void WrappingWarp::WarpRowOfChannels(const std::uint8_t* source, int source_width,
                                     int source_height, int y, std::uint8_t* row) const {
  const int side = samples_per_side_;
  std::vector<float> sums(std::size_t{kChannels} * width_);
  for (int sample_y = y * side; sample_y < (y + 1) * side; ++sample_y) {
    const std::vector<Position> positions = PositionsOfSampleRow(sample_y);
    const Position* next = positions.data();
    for (std::size_t pixel = 0; pixel < sums.size(); pixel += kChannels) {
      for (int i = 0; i < side; ++i, ++next) {
        const Position inside{Clamp<double>((*next)[0], 0, source_width),
                              Clamp<double>((*next)[1], 0, source_height)};
        AddWrappedSample<kChannels>(source, source_width, source_height, inside, &sums[pixel]);
      }
    }
  }
  const float per_sample = 1 / static_cast<float>(side * side);
  // NOLINTNEXTLINE(bugprone-incorrect-roundings): The sums are not negative.
  for (const float sum : sums) *row++ = static_cast<std::uint8_t>(sum * per_sample + 0.5F);
}

void WrappingWarp::WarpRow(const ColourImage& source, int y, std::uint8_t* rgb) const {
  WarpRowOfChannels<3>(reinterpret_cast<const std::uint8_t*>(source.pixels.get()), source.width,
                       source.height, y, rgb);
}

void WrappingWarp::WarpRow(const GreyImage& source, int y, std::uint8_t* grey) const {
  WarpRowOfChannels<1>(source.Row(0), source.width(), source.height(), y, grey);
}

}  // namespace tiepoint
