#pragma once

#include <map>
#include <mutex>

#include "matching/matcher.h"
#include "pipeline/feature_cache.h"

namespace tiepoint {

// Loads each image's features into a matcher when a thread first asks for them, and keeps them
// there.
class DeviceFeatures {
 public:
  DeviceFeatures(Matcher& matcher, const FeatureCache& features)
      : matcher_(matcher), features_(features) {}

  Matcher& matcher() const { return matcher_; }

  const FeatureSet* Of(ImageId id) { return Loaded(id).set.get(); }

  // For guided matching. `points()` is called once for an image.
  template <class Points>
  const FeatureSet* Placed(ImageId id, const Points& points) {
    Slot& slot = Loaded(id);
    const std::lock_guard lock(slot.placing);
    if (!slot.placed) matcher_.Place(*slot.set, points());
    slot.placed = true;
    return slot.set.get();
  }

 private:
  struct Slot {
    std::mutex loading;
    std::unique_ptr<FeatureSet> set;
    std::mutex placing;
    bool placed = false;
  };

  Slot& Loaded(ImageId id) {
    std::unique_lock map_lock(mutex_);
    Slot& slot = slots_[id];
    map_lock.unlock();
    const std::lock_guard lock(slot.loading);
    if (!slot.set) slot.set = matcher_.Load(features_.at(id).stored->descriptors);
    return slot;
  }

  Matcher& matcher_;
  const FeatureCache& features_;
  std::mutex mutex_;
  std::map<ImageId, Slot> slots_;
};

}  // namespace tiepoint
