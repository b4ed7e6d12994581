#pragma once

#include <algorithm>
#include <atomic>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace tiepoint {

// Threads that run one function and hand their first exception to whoever joins them.
class Workers {
 public:
  // `abort` must make every thread return soon, usually by aborting the queues that they use. It is
  // called when one of them throws, or when the owner unwinds without having joined them.
  Workers(int count, const std::function<void()>& work, std::function<void()> abort)
      : abort_(std::move(abort)) {
    threads_.reserve(count);
    try {
      for (int i = 0; i < count; ++i) threads_.emplace_back([this, work] { Guard(work); });
    } catch (...) {
      abort_();  // The destructor will not run, but the threads so far will be joined.
      throw;
    }
  }

  ~Workers() {
    if (!threads_.empty()) abort_();
  }

  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;

  void Join() {
    threads_.clear();
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  void Guard(const std::function<void()>& work) {
    try {
      work();
    } catch (...) {
      std::call_once(failed_, [&] { failure_ = std::current_exception(); });
      abort_();
    }
  }

  std::function<void()> abort_;
  std::once_flag failed_;
  std::exception_ptr failure_;
  std::vector<std::jthread> threads_;  // Last, so that they end before the rest is destroyed.
};

// Calls `work(i)` for each i below `count`. Unlike an OpenMP loop, `work` may throw.
template <class Work>
void ParallelFor(std::size_t count, int threads, const Work& work) {
  std::atomic<std::size_t> next = 0;
  Workers(
      static_cast<int>(std::min<std::size_t>(threads, count)),
      [&] {
        for (std::size_t i = next++; i < count; i = next++) work(i);
      },
      [&] { next = count; })
      .Join();
}

}  // namespace tiepoint
