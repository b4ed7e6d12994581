#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <exception>

namespace tiepoint {

// Calls `work(i)` for each i below `count` on OpenMP's threads, and rethrows the first exception.
// Unlike ParallelFor(), it starts no new threads, so it suits many short loops in a row. An OpenMP
// loop inside `work` runs on one thread.
template <class Work>
void OpenMpParallelFor(std::size_t count, int threads, const Work& work) {
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
#pragma omp parallel for num_threads(threads) schedule(dynamic)
  for (std::size_t i = 0; i < count; ++i) {
    try {
      if (!failed) work(i);
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

// Does the same for `work` that is too brief to hand out item by item.
template <class Work>
void OpenMpParallelForInChunks(std::size_t count, int threads, const Work& work) {
  constexpr std::size_t kItemsPerChunk = 64;
  OpenMpParallelFor((count + kItemsPerChunk - 1) / kItemsPerChunk, threads, [&](std::size_t chunk) {
    const std::size_t end = std::min(count, (chunk + 1) * kItemsPerChunk);
    for (std::size_t i = chunk * kItemsPerChunk; i < end; ++i) work(i);
  });
}

}  // namespace tiepoint
