#pragma once

#include <bit>

#include "base/inline.h"

namespace tiepoint {

// Calls `work(i)` for each bit i that is set in the word, from the lowest up.
template <class Word, class Work>
TIEPOINT_INLINE void ForEachSetBit(Word word, const Work& work) {
#ifdef __CUDA_ARCH__
  static_assert(sizeof(Word) == sizeof(int));
  for (; word != 0; word &= word - 1) work(__ffs(word) - 1);
#else
  for (; word != 0; word &= word - 1) work(std::countr_zero(word));
#endif
}

}  // namespace tiepoint
