#pragma once

// This is the one part of the tile search that is written for each instruction set: exact dot
// products of a panel of queries with a block of targets. Vectors run across the queries, so no sum
// crosses lanes.

#include <array>
#include <cstdint>
#include <span>

#include "matching/cpu_search.h"

namespace tiepoint {

// The number of targets that a kernel multiplies in one call.
constexpr int kTargetsPerCpuTile = 24;

// A word is the four bytes that one lane multiplies in one step: four elements, or two widened to
// 16 bits.
using PackedDescriptorWord = std::uint32_t;
// The same word of each query in a panel.
using PackedWordPerQuery = std::array<PackedDescriptorWord, kQueriesPerCpuBatch>;
// Element [t][q] is the dot product of target t and query q.
using DotProductTile =
    std::array<std::array<std::int32_t, kQueriesPerCpuBatch>, kTargetsPerCpuTile>;

// The form in which a kernel takes a descriptor's elements.
enum class DescriptorPacking : std::uint8_t {
  // The elements are unsigned bytes, as they are stored.
  kUnsignedBytes,
  // The elements are bytes, and those of the targets are made signed by taking 128 away.
  kBytesWithSignedTargets,
  // The elements are widened to 16 bits.
  kWidenedTo16Bits,
  // Only the 64 signed values of a mirrored row are kept, in 16 bits. The queries' are doubled.
  kSignedValuesIn16Bits,
};

// The two sides of a dot product, which some packings treat differently.
enum class DotProductOperand : std::uint8_t { kQuery, kTarget };

// A function that fills a tile of dot products, and the packing of descriptors that it needs.
struct DotProductKernel {
  DescriptorPacking packing;
  // panel[w][q] is word w of query q, and targets[t * WordsPerDescriptor() + w] is word w of target
  // t.
  void (*multiply)(const PackedWordPerQuery* panel, const PackedDescriptorWord* targets,
                   DotProductTile& dots);

  // Returns the number of words in a packed descriptor.
  int WordsPerDescriptor() const {
    return kDescriptorSize / (packing == DescriptorPacking::kWidenedTo16Bits ? 2 : 4);
  }

  // Packs a descriptor into WordsPerDescriptor() words at `out`.
  void Encode(const Descriptor& descriptor, DotProductOperand operand,
              PackedDescriptorWord* out) const;

  // Returns what must be added to the kernel's products of this query to undo the packing.
  std::int32_t DotProductCorrection(const Descriptor& query) const;
};

// Returns the fastest kernel for an instruction set and an embedding.
DotProductKernel DotProductKernelFor(InstructionSet instructions, DescriptorEmbedding embedding);

// Each of these is DotProductKernel::multiply for one instruction set.
void ComputeDotTileSse2(const PackedWordPerQuery* panel, const PackedDescriptorWord* targets,
                        DotProductTile& dots);
void ComputeDotTileAvx2(const PackedWordPerQuery* panel, const PackedDescriptorWord* targets,
                        DotProductTile& dots);
void ComputeSignedDotTileAvx2(const PackedWordPerQuery* panel, const PackedDescriptorWord* targets,
                              DotProductTile& dots);
void ComputeDotTileAvx512(const PackedWordPerQuery* panel, const PackedDescriptorWord* targets,
                          DotProductTile& dots);
void ComputeDotTileNeon(const PackedWordPerQuery* panel, const PackedDescriptorWord* targets,
                        DotProductTile& dots);
void ComputeDotTileNeonDot(const PackedWordPerQuery* panel, const PackedDescriptorWord* targets,
                           DotProductTile& dots);

}  // namespace tiepoint
