#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstddef>
#include <mutex>

namespace tiepoint {

// A semaphore that counts bytes. A thread that waits for many holds up those behind it, so that
// it cannot starve.
class MemoryGate {
 public:
  explicit MemoryGate(std::size_t capacity) : capacity_(capacity) {}

  // Holds its bytes for as long as it lives. One that needs more than the capacity passes alone.
  class Pass {
   public:
    Pass(MemoryGate& gate, std::size_t bytes)
        : gate_(gate), bytes_(std::min(bytes, gate.capacity_)) {
      const std::lock_guard first_in_line(gate_.line_);
      std::unique_lock lock(gate_.mutex_);
      gate_.has_room_.wait(lock, [&] { return gate_.used_ + bytes_ <= gate_.capacity_; });
      gate_.used_ += bytes_;
    }

    ~Pass() {
      const std::lock_guard lock(gate_.mutex_);
      gate_.used_ -= bytes_;
      gate_.has_room_.notify_one();
    }

    Pass(const Pass&) = delete;
    Pass& operator=(const Pass&) = delete;

   private:
    MemoryGate& gate_;
    std::size_t bytes_;
  };

 private:
  std::size_t capacity_;
  std::size_t used_ = 0;
  std::mutex line_;
  std::mutex mutex_;
  std::condition_variable has_room_;
};

}  // namespace tiepoint
