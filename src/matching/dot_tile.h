#pragma once

// The one part of the tile search that is written for each instruction set: exact dot products of a
// panel of queries with a block of targets. Vectors run across the queries, so no sum crosses
// lanes.

#include <array>
#include <cstdint>
#include <span>

#include "matching/cpu_search.h"

namespace tiepoint {

constexpr int kBlockTargets = 24;

// The four bytes that one lane multiplies in one step: four elements, or two widened to 16 bits.
using Word = std::uint32_t;
using PanelWords = std::array<Word, kPanelQueries>;
using DotTile = std::array<std::array<std::int32_t, kPanelQueries>, kBlockTargets>;

// What a kernel makes of a descriptor.
enum class Packing : std::uint8_t {
  kBytes,
  kSignedTargets,  // Bytes, the targets' less 128.
  kWidened,
  kUnmirrored,  // The 64 signed values of a mirrored row, widened, the queries' doubled.
};

struct DotKernel {
  Packing packing;
  // panel[w][q] is word w of query q; targets[t * words + w] is word w of target t.
  void (*multiply)(const PanelWords* panel, const Word* targets, DotTile& dots);

  int Words() const { return kDescriptorSize / (packing == Packing::kWidened ? 2 : 4); }
  void Encode(const Descriptor& descriptor, bool is_target, Word* out) const;

  // What the kernel's products of this query lack.
  std::int32_t Missing(const Descriptor& query) const;
};

DotKernel DotKernelFor(InstructionSet set, Embedding embedding);

void MultiplySse2(const PanelWords* panel, const Word* targets, DotTile& dots);
void MultiplyUnmirroredAvx2(const PanelWords* panel, const Word* targets, DotTile& dots);
void MultiplyAvx512(const PanelWords* panel, const Word* targets, DotTile& dots);
void MultiplyNeon(const PanelWords* panel, const Word* targets, DotTile& dots);
void MultiplyNeonDot(const PanelWords* panel, const Word* targets, DotTile& dots);

}  // namespace tiepoint
