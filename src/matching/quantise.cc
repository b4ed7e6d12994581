#include "matching/quantise.h"

#include "base/fail.h"
#include "matching/quantise_math.h"

namespace tiepoint {

Descriptors QuantiseFloatDescriptors(const FloatDescriptorView& descriptors) {
  constexpr std::size_t kMaxDescriptors = 1'000'000;
  if (descriptors.width < 1 || descriptors.width > kDescriptorSize)
    Fail("a descriptor has {} values, not 1 to {}", descriptors.width, kDescriptorSize);
  if (descriptors.count > kMaxDescriptors)
    Fail("there are {} descriptors, and the limit is {}", descriptors.count, kMaxDescriptors);
  Descriptors quantised(FeatureType::kLearned, descriptors.count);
  const std::span<LearnedDescriptor> rows = quantised.As<LearnedDescriptor>();
  if (!descriptors.on_gpu) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      QuantiseDescriptor(descriptors.data + i * descriptors.width,
                         static_cast<int>(descriptors.width), rows[i].data());
    }
  } else if (!rows.empty()) {
#if TIEPOINT_HAS_CUDA
    QuantiseOnCuda(descriptors, rows.data());
#else
    Fail("the descriptors are on a GPU, but this build was made without CUDA");
#endif
  }
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (rows[i][0] == kMarkOfNonFiniteDescriptor)
      Fail("descriptor {} has a value that is not finite", i);
  }
  return quantised;
}

}  // namespace tiepoint
