#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <vector>

namespace tiepoint {

// Frees the memory that AllocatePreferringHugePages() returned.
struct LargeBufferDeleter {
  void operator()(void* data) const { std::free(data); }
};

// Owns an array that MakeLargeBuffer() allocated.
template <class T>
using LargeBuffer = std::unique_ptr<T[], LargeBufferDeleter>;

// Allocates memory that is aligned to a cache line. From 2 MiB up it asks for huge pages, which are
// much quicker than ordinary pages to fault in, to copy from and to free.
void* AllocatePreferringHugePages(std::size_t bytes);

// Returns an uninitialised array of `count` values, allocated by AllocatePreferringHugePages().
template <class T>
LargeBuffer<T> MakeLargeBuffer(std::size_t count) {
  return LargeBuffer<T>(static_cast<T*>(AllocatePreferringHugePages(count * sizeof(T))));
}

// Lets a vector use AllocatePreferringHugePages(), and leave new elements uninitialised. The
// threads that fill them then share the cost of the page faults.
template <class T>
struct LargeVectorAllocator {
  using value_type = T;

  LargeVectorAllocator() = default;
  template <class Other>
  explicit LargeVectorAllocator(const LargeVectorAllocator<Other>& /*other*/) {}

  // NOLINTBEGIN(readability-identifier-naming)
  T* allocate(std::size_t count) { return MakeLargeBuffer<T>(count).release(); }
  void deallocate(T* data, std::size_t /*count*/) { LargeBufferDeleter()(data); }
  void construct(T* element) { ::new (element) T; }
  // NOLINTEND(readability-identifier-naming)

  bool operator==(const LargeVectorAllocator&) const = default;
};

template <class T>
using LargeVector = std::vector<T, LargeVectorAllocator<T>>;

// Scratch memory that is reused from call to call. It grows as needed, and never shrinks.
template <class T>
class GrowingScratchBuffer {
 public:
  // Returns room for at least `count` values. If the buffer must grow, its contents are lost.
  T* Reserve(std::size_t count) {
    if (count > capacity_) {
      *this = {};
      data_ = MakeLargeBuffer<T>(count);
      capacity_ = count;
    }
    return data_.get();
  }

 private:
  LargeBuffer<T> data_;
  std::size_t capacity_ = 0;
};

}  // namespace tiepoint
