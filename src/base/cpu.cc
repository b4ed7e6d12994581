#include "base/cpu.h"

#include <sys/auxv.h>

#include <array>

namespace tiepoint {

std::string_view Name(InstructionSet set) {
  constexpr std::array kNames{"baseline", "AVX2", "AVX-512 VNNI", "NEON dot product"};
  return kNames.at(static_cast<std::size_t>(set));
}

std::vector<InstructionSet> SupportedInstructionSets() {
  std::vector sets{InstructionSet::kBaseline};
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    sets.push_back(InstructionSet::kAvx2);
  }
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vnni")) {
    sets.push_back(InstructionSet::kAvx512);
  }
#elif defined(__aarch64__)
  if ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0) sets.push_back(InstructionSet::kNeonDot);
#endif
  return sets;
}

InstructionSet BestInstructionSet() {
  static const InstructionSet best = SupportedInstructionSets().back();
  return best;
}

}  // namespace tiepoint
