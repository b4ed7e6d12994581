#include "gpu/memory_budget.h"

#include <bit>
#include <utility>

#include "base/fail.h"

namespace tiepoint::gpu {
namespace {

thread_local const MemoryBudget* current_budget = nullptr;

// Drivers hand out pages of 2 MiB, and divide one only among small allocations.
std::size_t Footprint(std::size_t bytes) {
  constexpr std::size_t kPage = 2 << 20;
  return bytes < kPage ? std::bit_ceil(bytes) : (bytes + kPage - 1) / kPage * kPage;
}

}  // namespace

MemoryBudget::Scope::Scope(const MemoryBudget& budget)
    : outer_(std::exchange(current_budget, &budget)) {}

MemoryBudget::Scope::~Scope() { current_budget = outer_; }

MemoryBudget::Charge MemoryBudget::Take(std::size_t bytes) {
  if (current_budget == nullptr) return nullptr;
  const std::shared_ptr<Account>& account = current_budget->account_;
  const std::size_t taken = Footprint(bytes);
  const std::size_t used = account->used += taken;
  Charge charge(nullptr, [account, taken](void*) { account->used -= taken; });
  if (used > account->limit) {
    Fail<DeviceMemoryError>("it needs more than the {} MiB that --gpu-memory allows",
                            account->limit >> 20);
  }
  return charge;
}

}  // namespace tiepoint::gpu
