#pragma once

#include <atomic>
#include <cstddef>
#include <exception>

namespace tiepoint {

// As ParallelFor(), for many short loops in a row: OpenMP keeps its threads between them. Loops
// within `work` get no threads of their own.
template <class Work>
void PooledFor(std::size_t count, int threads, const Work& work) {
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

}  // namespace tiepoint
