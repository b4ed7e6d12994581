#include "pipeline/pair_task.h"

#include <algorithm>

namespace tiepoint {

std::vector<PairTask> ListPairTasks(Job& job) {
  std::map<ImageId, Hash> identities;
  for (const ImageId id : job.scene.ImagesWithFeatures()) identities[id] = job.FeatureIdentity(id);
  std::vector<PairTask> tasks;
  tasks.reserve(job.scene.pairs.size());
  for (auto& [pair, record] : job.scene.pairs) {
    const auto a = identities.find(pair.first);
    const auto b = identities.find(pair.second);
    if (a == identities.end() || b == identities.end()) continue;
    const auto name_of = [&](ImageId id) -> std::string_view {
      return job.scene.images.at(id).name;
    };
    // Only their names tell identical photos apart.
    const bool swapped =
        a->second == b->second ? name_of(b->first) < name_of(a->first) : b->second < a->second;
    const auto [first, second] = swapped ? std::pair(b, a) : std::pair(a, b);
    tasks.push_back({first->first, second->first, HashOf(first->second, second->second), &record,
                     a->second == b->second});
  }
  return tasks;
}

}  // namespace tiepoint
