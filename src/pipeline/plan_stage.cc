#include <fmt/format.h>

#include <set>

#include "pipeline/stages.h"

namespace tiepoint {
namespace {

std::set<ImagePair> WantedPairs(Job& job, const std::optional<NameList>& list) {
  const std::vector<ImageId> ids = job.scene.ImagesWithFeatures();
  std::vector<std::string> names;
  names.reserve(ids.size());
  for (const ImageId id : ids) names.push_back(job.scene.images.at(id).name);
  std::vector<IndexPair> places = PlanPairs(names, job.settings.pairing);
  if (list) {
    // A photo that was skipped has been reported, and is no typing error.
    for (const SkippedFile& file : job.done.skipped) names.push_back(file.name);
    const std::filesystem::path folder =
        job.request.photos.empty() ? std::filesystem::path(job.writer.Call(&ReadPhotoFolder))
                                   : std::filesystem::absolute(job.request.photos);
    std::ranges::copy(list->Pairs({names, folder}), std::back_inserter(places));
  }
  std::set<ImagePair> pairs;
  for (const auto& [a, b] : places) {
    if (std::max(a, b) < ids.size()) pairs.insert(pairs.end(), ImagePair::Of(ids[a], ids[b]));
  }
  return pairs;
}

}  // namespace

void PlanPairs(Job& job, const std::optional<NameList>& list) {
  const std::set<ImagePair> wanted = WantedPairs(job, list);
  const bool by_list = job.settings.pairing.rule == PairingRule::kList;
  std::vector<ImagePair> pruned;
  // Without its list, that rule says nothing of which pairs belong.
  if (job.request.prune && (list || !by_list)) {
    std::erase_if(job.scene.pairs, [&](const auto& entry) {
      if (wanted.contains(entry.first) || (entry.second.IsForeign() && !job.RedoesForeignWork()))
        return false;
      pruned.push_back(entry.first);
      return true;
    });
  }
  job.done.pairs_pruned += pruned.size();
  std::vector<ImagePair> added;
  for (const ImagePair pair : wanted) {
    if (job.scene.pairs.try_emplace(pair).second) added.push_back(pair);
  }
  if (by_list && !list) {
    const std::size_t paired = job.scene.PairsByImage().size();
    if (paired < job.scene.images.size()) {
      job.progress.Warning(
          fmt::format("{} image(s) are in no pair, because the pairing rule is \"list\": give "
                      "--pair-list, or another rule with --pairs",
                      job.scene.images.size() - paired));
    }
  }
  job.writer.Post([added = std::move(added), pruned = std::move(pruned),
                   options = ValuesOf(job.settings)](Connection& db) {
    WriteOptions(db, options);
    for (const ImagePair pair : pruned) DeletePair(db, pair);
    for (const ImagePair pair : added) PlanPair(db, pair);
  });
}

}  // namespace tiepoint
