#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <utility>

namespace tiepoint {

// Keeps the values that were used last, up to a total weight. One that it drops lives on while
// someone holds it. Several threads may share one.
template <class Key, class Value>
class Cache {
 public:
  struct Weighed {
    std::shared_ptr<Value> value;
    std::size_t weight = 0;
  };

  explicit Cache(std::size_t capacity) : capacity_(capacity) {}

  // `make` returns a Weighed. Threads that want the same key wait for one call of it.
  template <class Make>
  std::shared_ptr<Value> Get(const Key& key, const Make& make) {
    const std::shared_ptr<Slot> slot = Touch(key);
    const std::lock_guard lock(slot->making);
    if (!slot->value) {
      Weighed made = make();
      slot->value = std::move(made.value);
      Admit(*slot, made.weight);
    }
    return slot->value;
  }

  // The key must be new.
  void Put(const Key& key, Weighed weighed) {
    Get(key, [&] { return std::move(weighed); });
  }

  void Clear() {
    const std::lock_guard lock(mutex_);
    Slots dropped;
    while (!by_age_.empty()) DropOldest(dropped);
  }

 private:
  struct Slot {
    Key key;
    std::mutex making;
    std::shared_ptr<Value> value;
    std::size_t weight = 0;  // These two under `mutex_`.
    bool dropped = false;
  };
  using Slots = std::list<std::shared_ptr<Slot>>;

  std::shared_ptr<Slot> Touch(const Key& key) {
    const std::lock_guard lock(mutex_);
    if (const auto found = places_.find(key); found != places_.end()) {
      by_age_.splice(by_age_.end(), by_age_, found->second);
    } else {
      by_age_.emplace_back(std::make_shared<Slot>())->key = key;
      places_.emplace(key, std::prev(by_age_.end()));
    }
    return by_age_.back();
  }

  void Admit(Slot& slot, std::size_t weight) {
    Slots dropped;  // Freed after the lock is released, since that can be slow.
    const std::lock_guard lock(mutex_);
    if (slot.dropped) return;
    slot.weight = weight;
    weight_ += weight;
    while (weight_ > capacity_) DropOldest(dropped);
  }

  void DropOldest(Slots& dropped) {
    Slot& oldest = *by_age_.front();
    oldest.dropped = true;
    weight_ -= oldest.weight;
    places_.erase(oldest.key);
    dropped.splice(dropped.end(), by_age_, by_age_.begin());
  }

  std::size_t capacity_;
  std::mutex mutex_;
  Slots by_age_;
  std::unordered_map<Key, typename Slots::iterator> places_;
  std::size_t weight_ = 0;
};

}  // namespace tiepoint
