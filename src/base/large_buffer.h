#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>

namespace tiepoint {

struct FreeLarge {
  void operator()(void* data) const { std::free(data); }
};

template <class T>
using LargeBuffer = std::unique_ptr<T[], FreeLarge>;

void* AllocateLarge(std::size_t bytes);

// Uninitialised. Megabytes come in huge pages, which take a fraction of the time to fault in, to
// copy from and to give back.
template <class T>
LargeBuffer<T> MakeLargeBuffer(std::size_t count) {
  return LargeBuffer<T>(static_cast<T*>(AllocateLarge(count * sizeof(T))));
}

// A LargeBuffer that only ever grows.
template <class T>
class LargeScratch {
 public:
  // Growing discards the contents.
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
