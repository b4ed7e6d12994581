#pragma once

#include <mutex>
#include <optional>
#include <unordered_map>

#include "database/pairs.h"

namespace tiepoint {

// Keeps the inliers that a job has verified until it builds tracks from them, which is quicker than
// to read them back. Those that do not fit are not kept. Any thread may use it.
class RecentInliers {
 public:
  explicit RecentInliers(std::size_t capacity_bytes) : room_(capacity_bytes / sizeof(Match)) {}

  // Replaces what is kept for the pair by its `count` inliers. It calls `make_inliers` only if
  // there is room for them, so that a large job is spared a copy for each pair.
  template <class MakeInliers>
  void Put(ImagePair pair, std::size_t count, const MakeInliers& make_inliers) {
    Take(pair);
    if (!Reserve(count)) return;
    Matches inliers = make_inliers();
    const std::lock_guard lock(mutex_);
    by_pair_id_.emplace(pair.Id(), std::move(inliers));
  }

  // Returns the pair's inliers if they are kept, and forgets them.
  std::optional<Matches> Take(ImagePair pair) {
    const std::lock_guard lock(mutex_);
    auto entry = by_pair_id_.extract(pair.Id());
    if (!entry) return std::nullopt;
    room_ += entry.mapped().size();
    return std::move(entry.mapped());
  }

 private:
  bool Reserve(std::size_t count) {
    const std::lock_guard lock(mutex_);
    if (count == 0 || count > room_) return false;
    room_ -= count;
    return true;
  }

  std::mutex mutex_;
  std::size_t room_;
  std::unordered_map<std::int64_t, Matches> by_pair_id_;
};

}  // namespace tiepoint
