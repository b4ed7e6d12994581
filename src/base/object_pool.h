#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <vector>

namespace tiepoint {

// A thread-safe pool of objects that are costly to make. It makes them as they are needed, up to a
// limit, and lends each to one thread at a time.
template <class T>
class ObjectPool {
  // The deleter of a Lease, which puts the object back among the idle ones.
  struct ReturnToPool {
    ObjectPool* pool;
    void operator()(std::unique_ptr<T>* slot) const {
      const std::lock_guard lock(pool->mutex_);
      pool->idle_slots_.push_back(slot);
      pool->slot_became_idle_.notify_one();
    }
  };

 public:
  // Points to a borrowed object, and returns it to the pool on destruction.
  class Lease {
   public:
    T& operator*() const { return **slot_; }
    T* operator->() const { return slot_->get(); }

   private:
    friend ObjectPool;
    Lease(std::unique_ptr<T>* slot, ObjectPool* pool) : slot_(slot, {pool}) {}

    std::unique_ptr<std::unique_ptr<T>, ReturnToPool> slot_;
  };

  explicit ObjectPool(std::size_t limit) : slots_(limit) {
    idle_slots_.reserve(limit);
    for (std::unique_ptr<T>& slot : slots_) idle_slots_.push_back(&slot);
  }

  // Lends an idle object, or a new one from `make`, which returns a std::unique_ptr<T>. Waits if as
  // many objects as the limit allows are on loan.
  template <class Make>
  Lease Borrow(const Make& make) {
    std::unique_lock lock(mutex_);
    slot_became_idle_.wait(lock, [&] { return !idle_slots_.empty(); });
    Lease lease(idle_slots_.back(), this);
    idle_slots_.pop_back();
    lock.unlock();
    if (!*lease.slot_) *lease.slot_ = make();
    return lease;
  }

 private:
  std::vector<std::unique_ptr<T>> slots_;
  // The slots that are not on loan, as a stack, so that an object is reused before another is made.
  std::vector<std::unique_ptr<T>*> idle_slots_;
  std::mutex mutex_;
  std::condition_variable slot_became_idle_;
};

}  // namespace tiepoint
