#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <exception>
#include <numeric>
#include <vector>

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

// Brief work is handed out in chunks of this many items.
constexpr std::size_t kItemsPerChunk = 64;

// Does the same for `work` that is too brief to hand out item by item.
template <class Work>
void OpenMpParallelForInChunks(std::size_t count, int threads, const Work& work) {
  OpenMpParallelFor((count + kItemsPerChunk - 1) / kItemsPerChunk, threads, [&](std::size_t chunk) {
    const std::size_t end = std::min(count, (chunk + 1) * kItemsPerChunk);
    for (std::size_t i = chunk * kItemsPerChunk; i < end; ++i) work(i);
  });
}

// Returns the sum of `term(i)` for each i below `count`. The order of the additions is fixed, so
// the number of threads does not change the rounding.
template <class Term>
double OpenMpParallelSum(std::size_t count, int threads, const Term& term) {
  std::vector<double> sums((count + kItemsPerChunk - 1) / kItemsPerChunk);
  OpenMpParallelFor(sums.size(), threads, [&](std::size_t chunk) {
    const std::size_t end = std::min(count, (chunk + 1) * kItemsPerChunk);
    double sum = 0;
    for (std::size_t i = chunk * kItemsPerChunk; i < end; ++i) sum += term(i);
    sums[chunk] = sum;
  });
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

}  // namespace tiepoint
