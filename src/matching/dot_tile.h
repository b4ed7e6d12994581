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

struct DotKernel {
  int words;  // To a descriptor: 32, or 64 if the elements are widened.
  // Whether targets are stored as signed bytes, less 128. Products then lack 128 times the sum of
  // the query, which the caller adds.
  bool signed_targets;
  // panel[w][q] is word w of query q; targets[t * words + w] is word w of target t.
  void (*multiply)(const PanelWords* panel, const Word* targets, DotTile& dots);

  void Encode(const Descriptor& descriptor, bool is_target, Word* out) const;
};

DotKernel DotKernelFor(InstructionSet set);

void MultiplySse2(const PanelWords* panel, const Word* targets, DotTile& dots);
void MultiplyAvx512(const PanelWords* panel, const Word* targets, DotTile& dots);
void MultiplyNeon(const PanelWords* panel, const Word* targets, DotTile& dots);
void MultiplyNeonDot(const PanelWords* panel, const Word* targets, DotTile& dots);

}  // namespace tiepoint
