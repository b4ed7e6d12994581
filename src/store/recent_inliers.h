#pragma once

#include <mutex>
#include <optional>
#include <unordered_map>

#include "database/pair_geometry.h"

namespace tiepoint {

// Keeps the inliers that a job has verified until it builds tracks from them, which is quicker than
// to read them back. Those that do not fit are not kept. Any thread may use it.
class RecentInliers {
 public:
  explicit RecentInliers(std::size_t capacity_bytes) : room_(capacity_bytes / sizeof(Match)) {}

  // Replaces what is kept for the pair.
  void Put(ImagePair pair, const PairGeometryResults& results) {
    Take(pair);
    const std::size_t count = results.verified.inliers.size() + results.guided.inliers.size();
    if (count == 0 || !Reserve(count)) return;
    Matches inliers = results.Combined().inliers;
    const std::lock_guard lock(mutex_);
    by_pair_id_.emplace(pair.Id(), std::move(inliers));
  }

  // Returns the first `count` of the pair's inliers if they are kept.
  std::optional<Matches> CopyFirst(ImagePair pair, std::size_t count) {
    const std::lock_guard lock(mutex_);
    const auto entry = by_pair_id_.find(pair.Id());
    if (entry == by_pair_id_.end()) return std::nullopt;
    const std::span<const Match> first = std::span(entry->second).first(count);
    return Matches(first.begin(), first.end());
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
    if (count > room_) return false;
    room_ -= count;
    return true;
  }

  std::mutex mutex_;
  std::size_t room_;
  std::unordered_map<std::int64_t, Matches> by_pair_id_;
};

}  // namespace tiepoint
