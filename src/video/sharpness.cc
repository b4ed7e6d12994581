#include "video/sharpness.h"

#include <algorithm>
#include <cstdint>

#include "base/cpu.h"

namespace tiepoint {
namespace {

// Sharpness() samples about this many rows of a large image.
constexpr int kRowsSampledForSharpness = 256;

std::int64_t SumOfSquaredDifferences(const std::uint8_t* a, const std::uint8_t* b, int count) {
  // The sum of this many fits 32 bits, in which the compiler adds twice as many at once.
  constexpr int kMaxTermsPerSum = 1 << 15;
  std::int64_t total = 0;
  for (int first = 0; first < count; first += kMaxTermsPerSum) {
    std::int32_t sum = 0;
    for (int x = first, end = std::min(first + kMaxTermsPerSum, count); x < end; ++x) {
      const auto difference = static_cast<std::int16_t>(a[x] - b[x]);
      sum += difference * difference;
    }
    total += sum;
  }
  return total;
}

}  // namespace

double Sharpness(const GreyImage& image) {
  std::int64_t sum = 0, count = 0;
  // The step is odd, so that the sampled rows do not all lie on the edges of a codec's blocks.
  const int step = (image.height() / kRowsSampledForSharpness) | 1;
  for (int y = 0; y + 1 < image.height(); y += step) {
    const std::uint8_t* row = image.Row(y);
    const std::uint8_t* below = image.Row(y + 1);
    sum += Vectorized(BestInstructionSet(), [&] {
      return SumOfSquaredDifferences(row, row + 1, image.width() - 1) +
             SumOfSquaredDifferences(row, below, image.width() - 1);
    });
    count += 2 * (image.width() - 1);
  }
  return count > 0 ? static_cast<double>(sum) / count : 0;
}

}  // namespace tiepoint
