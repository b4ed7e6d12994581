#include "pipeline/pair_matcher.h"

#include <fmt/format.h>

#include <algorithm>

#include "tiepoint/error.h"

namespace tiepoint {

PairMatcher::PairMatcher(Sources sources, std::size_t most_descriptors, Progress& progress)
    : sources_(std::move(sources)), most_descriptors_(most_descriptors), progress_(progress) {
  try {
    matcher_ = sources_.matcher(false);
  } catch (const DeviceMemoryError& error) {
    MoveToCpu(error);
  }
}

std::vector<Matches> PairMatcher::Match(std::span<const PairToMatch> pairs) {
  try {
    const std::shared_lock lock(device_mutex_);
    return MatchTogether(pairs);
  } catch (const DeviceMemoryError&) {
    const std::lock_guard lock(device_mutex_);
    if (!std::exchange(has_run_short_, true)) {
      progress_.Notice("the GPU is short of memory, so it gets fewer pairs at a time");
    }
    std::vector<Matches> results;
    results.reserve(pairs.size());
    for (const PairToMatch& pair : pairs) results.push_back(MatchAlone(pair));
    return results;
  }
}

std::vector<Matches> PairMatcher::MatchTogether(std::span<const PairToMatch> pairs) {
  std::vector<std::shared_ptr<Slot>> in_use;
  std::vector<MatchJob> jobs;
  jobs.reserve(pairs.size());
  for (const PairToMatch& pair : pairs) {
    const auto set_of = [&](ImageId id) {
      return in_use.emplace_back(Loaded(id, pair.guide != nullptr))->set.get();
    };
    jobs.push_back({set_of(pair.first), set_of(pair.second), pair.guide});
  }
  return matcher_->Match(jobs);
}

Matches PairMatcher::MatchAlone(const PairToMatch& pair) {
  for (bool emptied = false;; emptied = true) {
    try {
      return std::move(MatchTogether({&pair, 1}).front());
    } catch (const DeviceMemoryError& error) {
      UnloadAll();
      if (emptied) MoveToCpu(error);
    }
  }
}

void PairMatcher::MoveToCpu(const std::exception& cause) {
  progress_.Notice(fmt::format("matching goes on with the CPU, with the same results, because {}",
                               cause.what()));
  matcher_ = sources_.matcher(true);
}

std::shared_ptr<PairMatcher::Slot> PairMatcher::Loaded(ImageId id, bool with_points) {
  std::unique_lock slots_lock(slots_mutex_);
  std::shared_ptr<Slot>& entry = slots_[id];
  if (!entry) entry = std::make_shared<Slot>();
  std::shared_ptr<Slot> slot = entry;
  slot->last_use = ++uses_;
  slots_lock.unlock();

  const std::lock_guard lock(slot->mutex);
  if (!slot->descriptors) {
    slot->descriptors = sources_.descriptors(id);
    MakeRoom(*slot);
  }
  if (!slot->set) slot->set = matcher_->Load(*slot->descriptors);
  if (with_points && !slot->placed) {
    matcher_->Place(*slot->set, sources_.points(id));
    slot->placed = true;
  }
  return slot;
}

// Drops the images that have gone unused the longest. One that a thread holds has a second owner.
void PairMatcher::MakeRoom(Slot& newcomer) {
  const std::lock_guard lock(slots_mutex_);
  newcomer.counted = CountOf(*newcomer.descriptors);
  loaded_descriptors_ += newcomer.counted;
  while (loaded_descriptors_ > most_descriptors_) {
    const auto oldest = std::ranges::min_element(slots_, {}, [](const auto& entry) {
      return std::pair(entry.second.use_count() > 1, entry.second->last_use);
    });
    if (oldest->second.use_count() > 1) return;
    loaded_descriptors_ -= oldest->second->counted;
    slots_.erase(oldest);
  }
}

// The descriptors stay on the host.
void PairMatcher::UnloadAll() {
  for (const auto& [id, slot] : slots_) {
    slot->set.reset();
    slot->placed = false;
  }
}

}  // namespace tiepoint
