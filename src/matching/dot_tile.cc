#include "matching/dot_tile.h"

#include <algorithm>
#include <cstring>

namespace tiepoint {

void DotKernel::Encode(const Descriptor& descriptor, bool is_target, Word* out) const {
  if (words == kDescriptorSize / 2) {
    std::array<std::uint16_t, kDescriptorSize> widened;
    std::ranges::copy(descriptor, widened.begin());
    std::memcpy(out, widened.data(), sizeof widened);
    return;
  }
  std::memcpy(out, descriptor.data(), sizeof descriptor);
  if (is_target && signed_targets) {
    for (int w = 0; w < words; ++w) out[w] ^= 0x80808080;
  }
}

DotKernel DotKernelFor(InstructionSet set) {
  constexpr int kBytes = kDescriptorSize / 4;
#if defined(__x86_64__)
  if (set == InstructionSet::kAvx512) return {kBytes, true, MultiplyAvx512};
  return {kDescriptorSize / 2, false, MultiplySse2};
#elif defined(__aarch64__)
  return {kBytes, false, set == InstructionSet::kNeonDot ? MultiplyNeonDot : MultiplyNeon};
#else
#error "Tiepoint runs on x86-64 and 64-bit Arm"
#endif
}

}  // namespace tiepoint
