#include "pipeline/stages.h"

namespace tiepoint {

void PlanPairs(Job& job, const std::optional<PairList>& list) {
  const std::vector<ImageId> ids = job.scene.ImagesWithFeatures();
  std::vector<std::string> names;
  names.reserve(ids.size());
  for (const ImageId id : ids) names.push_back(job.scene.images.at(id).name);

  std::vector<IndexPair> wanted = PlanPairs(names, job.settings.pairing);
  if (list) std::ranges::copy(list->Resolve(names), std::back_inserter(wanted));
  std::vector<ImagePair> added;
  for (const auto& [a, b] : wanted) {
    const ImagePair pair = ImagePair::Of(ids[a], ids[b]);
    if (job.scene.pairs.try_emplace(pair).second) added.push_back(pair);
  }
  if (job.scene.pairs.empty() && job.settings.pairing.rule == PairingRule::kList) {
    job.progress.Warning("no pairs are planned: give --pair-list, or another rule with --pairs");
  }
  job.writer.Post([added = std::move(added), options = ValuesOf(job.settings)](Connection& db) {
    WriteOptions(db, options);
    for (const ImagePair pair : added) PlanPair(db, pair);
  });
}

}  // namespace tiepoint
