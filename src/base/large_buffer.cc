#include "base/large_buffer.h"

#include <sys/mman.h>

#include <new>

#include "base/inline.h"

namespace tiepoint {

void* AllocateLarge(std::size_t bytes) {
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  constexpr std::size_t kCacheLine = 64;
  const std::size_t unit = bytes >= kHugePage ? kHugePage : kCacheLine;
  const std::size_t rounded = RoundUp(Max(bytes, unit), unit);
  void* data = std::aligned_alloc(unit, rounded);
  if (data == nullptr) throw std::bad_alloc();
  if (unit == kHugePage) madvise(data, rounded, MADV_HUGEPAGE);
  return data;
}

}  // namespace tiepoint
