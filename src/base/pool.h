#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <vector>

namespace tiepoint {

// Lends out objects that are costly to make. It makes them as needed, and at its limit it waits.
template <class T>
class Pool {
  struct GiveBack {
    Pool* pool;
    void operator()(std::unique_ptr<T>* slot) const {
      const std::lock_guard lock(pool->mutex_);
      pool->idle_.push_back(slot);
      pool->has_idle_.notify_one();
    }
  };

 public:
  class Lease {
   public:
    T& operator*() const { return **slot_; }
    T* operator->() const { return slot_->get(); }

   private:
    friend Pool;
    Lease(std::unique_ptr<T>* slot, Pool* pool) : slot_(slot, {pool}) {}

    std::unique_ptr<std::unique_ptr<T>, GiveBack> slot_;
  };

  explicit Pool(std::size_t limit) : slots_(limit) {
    idle_.reserve(limit);
    for (std::unique_ptr<T>& slot : slots_) idle_.push_back(&slot);
  }

  // `make` returns a std::unique_ptr<T>.
  template <class Make>
  Lease Borrow(const Make& make) {
    std::unique_lock lock(mutex_);
    has_idle_.wait(lock, [&] { return !idle_.empty(); });
    Lease lease(idle_.back(), this);
    idle_.pop_back();
    lock.unlock();
    if (!*lease.slot_) *lease.slot_ = make();
    return lease;
  }

 private:
  std::vector<std::unique_ptr<T>> slots_;
  std::vector<std::unique_ptr<T>*> idle_;  // The last used is lent first.
  std::mutex mutex_;
  std::condition_variable has_idle_;
};

}  // namespace tiepoint
