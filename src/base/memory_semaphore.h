#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstddef>
#include <mutex>

namespace tiepoint {

// A semaphore that limits how many bytes of memory several threads use at once. A thread that waits
// for a large amount blocks the threads that come after it, so that it cannot starve.
class MemorySemaphore {
 public:
  explicit MemorySemaphore(std::size_t capacity_bytes) : capacity_bytes_(capacity_bytes) {}

  // A reservation of bytes. The constructor waits until they are free, and the destructor releases
  // them. A request for more than the capacity waits until no other reservation exists.
  class Reservation {
   public:
    Reservation(MemorySemaphore& semaphore, std::size_t bytes)
        : semaphore_(semaphore), bytes_(std::min(bytes, semaphore.capacity_bytes_)) {
      const std::lock_guard first_in_line(semaphore_.first_waiter_mutex_);
      std::unique_lock lock(semaphore_.mutex_);
      semaphore_.has_room_.wait(
          lock, [&] { return semaphore_.used_bytes_ + bytes_ <= semaphore_.capacity_bytes_; });
      semaphore_.used_bytes_ += bytes_;
    }

    ~Reservation() {
      const std::lock_guard lock(semaphore_.mutex_);
      semaphore_.used_bytes_ -= bytes_;
      semaphore_.has_room_.notify_one();
    }

    Reservation(const Reservation&) = delete;
    Reservation& operator=(const Reservation&) = delete;

   private:
    MemorySemaphore& semaphore_;
    std::size_t bytes_;
  };

 private:
  std::size_t capacity_bytes_;
  std::size_t used_bytes_ = 0;
  // The one thread that is waiting for room holds this mutex, and later threads queue for it.
  std::mutex first_waiter_mutex_;
  std::mutex mutex_;
  std::condition_variable has_room_;
};

}  // namespace tiepoint
