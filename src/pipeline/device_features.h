#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "matching/matcher.h"
#include "pipeline/feature_cache.h"

namespace tiepoint {

// Loads each image's features into a matcher when a thread first asks for them, and keeps them
// there.
class DeviceFeatures {
 public:
  using PointsOf = std::function<std::vector<Point>(ImageId)>;

  // Without `points_of`, the sets serve plain matching alone.
  DeviceFeatures(Matcher& matcher, const FeatureCache& features, PointsOf points_of = {})
      : matcher_(matcher), features_(features), points_of_(std::move(points_of)) {}

  const FeatureSet* Of(ImageId id) {
    std::unique_lock map_lock(mutex_);
    Slot& slot = slots_[id];
    map_lock.unlock();
    const std::lock_guard slot_lock(slot.mutex);
    if (!slot.set) {
      if (points_of_) slot.points = points_of_(id);
      slot.set = matcher_.Load(features_.at(id).stored->descriptors, slot.points);
    }
    return slot.set.get();
  }

 private:
  struct Slot {
    std::mutex mutex;
    std::vector<Point> points;
    std::unique_ptr<FeatureSet> set;
  };

  Matcher& matcher_;
  const FeatureCache& features_;
  PointsOf points_of_;
  std::mutex mutex_;
  std::map<ImageId, Slot> slots_;
};

}  // namespace tiepoint
