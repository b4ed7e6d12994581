#pragma once

#include <atomic>
#include <cstddef>
#include <limits>
#include <memory>

namespace tiepoint::gpu {

// A limit on the device memory that some threads allocate. Copies share it.
class MemoryBudget {
 public:
  explicit MemoryBudget(std::size_t bytes = std::numeric_limits<std::size_t>::max())
      : account_(std::make_shared<Account>(bytes)) {}

  // While it lives, this thread's allocations are charged to the budget.
  class Scope {
   public:
    explicit Scope(const MemoryBudget& budget);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    const MemoryBudget* outer_;
  };

  // Holds its bytes until it is destroyed, on any thread.
  using Charge = std::shared_ptr<void>;

  // For allocators. Throws a DeviceMemoryError if this thread's budget has no room.
  static Charge Take(std::size_t bytes);

 private:
  struct Account {
    explicit Account(std::size_t bytes) : limit(bytes) {}

    const std::size_t limit;
    std::atomic<std::size_t> used = 0;
  };

  std::shared_ptr<Account> account_;
};

}  // namespace tiepoint::gpu
