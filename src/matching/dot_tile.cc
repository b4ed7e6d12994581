#include "matching/dot_tile.h"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace tiepoint {

void DotProductKernel::Encode(const Descriptor& descriptor, DotProductOperand operand,
                              PackedDescriptorWord* out) const {
  const bool is_target = operand == DotProductOperand::kTarget;
  if (packing == DescriptorPacking::kUnsignedBytes ||
      packing == DescriptorPacking::kBytesWithSignedTargets) {
    std::memcpy(out, descriptor.data(), sizeof descriptor);
    if (is_target && packing == DescriptorPacking::kBytesWithSignedTargets) {
      for (int w = 0; w < WordsPerDescriptor(); ++w) out[w] ^= 0x80808080;
    }
    return;
  }
  std::array<std::int16_t, kDescriptorSize> widened;
  std::ranges::copy(descriptor, widened.begin());
  if (packing == DescriptorPacking::kSignedValuesIn16Bits) {
    for (std::int16_t& value : widened) value = (value - kSignedElementBias) * (is_target ? 1 : 2);
  }
  std::memcpy(out, widened.data(), WordsPerDescriptor() * sizeof(PackedDescriptorWord));
}

std::int32_t DotProductKernel::DotProductCorrection(const Descriptor& query) const {
  if (packing == DescriptorPacking::kBytesWithSignedTargets)
    return 128 * std::accumulate(query.begin(), query.end(), 0);
  return packing == DescriptorPacking::kSignedValuesIn16Bits ? kOrthogonalSignedDescriptorsDot : 0;
}

DotProductKernel DotProductKernelFor(InstructionSet instructions,
                                     [[maybe_unused]] DescriptorEmbedding embedding) {
#if defined(__x86_64__)
  if (instructions == InstructionSet::kAvx512)
    return {DescriptorPacking::kBytesWithSignedTargets, ComputeDotTileAvx512};
  if (instructions == InstructionSet::kAvx2 &&
      embedding == DescriptorEmbedding::kSignedWithNegatedCopy) {
    return {DescriptorPacking::kSignedValuesIn16Bits, ComputeSignedDotTileAvx2};
  }
  return {DescriptorPacking::kWidenedTo16Bits,
          instructions == InstructionSet::kAvx2 ? ComputeDotTileAvx2 : ComputeDotTileSse2};
#elif defined(__aarch64__)
  return {DescriptorPacking::kUnsignedBytes,
          instructions == InstructionSet::kNeonDot ? ComputeDotTileNeonDot : ComputeDotTileNeon};
#else
#error "Tiepoint runs on x86-64 and 64-bit Arm"
#endif
}

}  // namespace tiepoint
