#include "matching/matcher.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "matching/backends.h"

namespace tiepoint {

std::unique_ptr<Matcher> MakeMatcher(const MatchOptions& options, Device device, int threads,
                                     InstructionSet set) {
  if (device.backend == Backend::kCpu) return MakeCpuMatcher(options, threads, set);
#if TIEPOINT_HAS_CUDA
  return MakeCudaMatcher(options, device.index);
#else
  Fail("this build was made without the CUDA Toolkit");
#endif
}

void RequirePoints(std::size_t descriptors, std::size_t points) {
  if (points != descriptors) {
    Fail("guided matching needs a point for each of {} descriptors, but has {}", descriptors,
         points);
  }
}

std::vector<Descriptor> QuantizeDescriptors(std::span<const float> values) {
  if (values.size() % kDescriptorSize != 0) {
    Fail("{} floats are not a whole number of descriptors of {}", values.size(), kDescriptorSize);
  }
  std::vector<Descriptor> descriptors(values.size() / kDescriptorSize);
  for (std::size_t i = 0; i < descriptors.size(); ++i) {
    const auto row = values.subspan(i * kDescriptorSize, kDescriptorSize);
    double squares = 0;
    for (const double value : row) {
      if (!std::isfinite(value) || value < 0) Fail("descriptor {} holds the value {}", i, value);
      squares += value * value;
    }
    const double scale = squares > 0 ? kDescriptorNorm / std::sqrt(squares) : 0;
    std::ranges::transform(row, descriptors[i].begin(),
                           [&](float value) { return std::min(std::lround(value * scale), 255L); });
  }
  return descriptors;
}

}  // namespace tiepoint
