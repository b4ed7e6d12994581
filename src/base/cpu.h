#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace tiepoint {

enum class InstructionSet : std::uint8_t {
  kBaseline,  // What the compiler may assume: SSE2 or NEON.
  kAvx2,      // With FMA.
  kAvx512,    // With VNNI.
  kNeonDot,   // With the dot-product extension.
};

std::string_view Name(InstructionSet set);

// Slowest first.
std::vector<InstructionSet> SupportedInstructionSets();
InstructionSet BestInstructionSet();

#ifdef __x86_64__
#define TIEPOINT_TARGET_AVX2 gnu::target("avx2,fma")
#define TIEPOINT_TARGET_AVX512 gnu::target("avx2,fma,avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")

template <class Loops>
[[TIEPOINT_TARGET_AVX2, gnu::flatten]] auto CompiledForAvx2(const Loops& loops) {
  return loops();
}

template <class Loops>
[[TIEPOINT_TARGET_AVX512, gnu::flatten]] auto CompiledForAvx512(const Loops& loops) {
  return loops();
}
#endif

// Calls a copy of `loops` compiled for `set`. Inlining makes the copy, so no file needs
// instruction-set flags and the linker cannot hand wide code to a caller that lacks them.
template <class Loops>
auto Vectorized([[maybe_unused]] InstructionSet set, const Loops& loops) {
#ifdef __x86_64__
  if (set == InstructionSet::kAvx512) return CompiledForAvx512(loops);
  if (set == InstructionSet::kAvx2) return CompiledForAvx2(loops);
#endif
  return loops();
}

}  // namespace tiepoint
