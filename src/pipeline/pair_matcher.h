#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <shared_mutex>

#include "base/progress.h"
#include "database/images.h"
#include "matching/matcher.h"

namespace tiepoint {

struct PairToMatch {
  ImageId first;
  ImageId second;
  const Guide* guide = nullptr;
};

// Matches images by id. Their features stay loaded while there is room, and a GPU that runs out of
// memory gets less at a time, and at worst hands over to the CPU. No result depends on any of that.
// Several threads may share one.
class PairMatcher {
 public:
  struct Sources {
    std::function<std::unique_ptr<Matcher>(bool on_cpu)> matcher;
    std::function<std::shared_ptr<const Descriptors>(ImageId)> descriptors;
    std::function<std::vector<Point>(ImageId)> points;
  };

  PairMatcher(Sources sources, std::size_t most_descriptors, Progress& progress);

  std::vector<Matches> Match(std::span<const PairToMatch> pairs);

 private:
  struct Slot {
    std::mutex mutex;
    std::shared_ptr<const Descriptors> descriptors;
    std::unique_ptr<FeatureSet> set;
    bool placed = false;
    std::uint64_t last_use = 0;  // These two under `slots_mutex_`.
    std::size_t counted = 0;
  };

  std::vector<Matches> MatchTogether(std::span<const PairToMatch> pairs);
  Matches MatchAlone(const PairToMatch& pair);
  void MoveToCpu(const std::exception& cause);
  std::shared_ptr<Slot> Loaded(ImageId id, bool with_points);
  void MakeRoom(Slot& newcomer);
  void UnloadAll();

  Sources sources_;
  std::size_t most_descriptors_;
  Progress& progress_;
  std::shared_mutex device_mutex_;  // Exclusive for whoever needs all of the device's memory.
  std::unique_ptr<Matcher> matcher_;
  bool has_run_short_ = false;

  std::mutex slots_mutex_;
  std::map<ImageId, std::shared_ptr<Slot>> slots_;
  std::size_t loaded_descriptors_ = 0;
  std::uint64_t uses_ = 0;
};

}  // namespace tiepoint
