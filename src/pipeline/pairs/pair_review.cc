#include "pipeline/pairs/pair_review.h"

#include <algorithm>

#include "base/fail.h"

namespace tiepoint {

void RequireCompatibleDescriptorsInPairs(Store& store, const PairStageOptions& options) {
  const Catalog& catalog = store.catalog();
  std::vector<ImagePair> incomparable;
  for (const auto& [pair, record] : catalog.pairs) {
    if (HasIncomparableFeatures(catalog, options.recipes, pair)) incomparable.push_back(pair);
  }
  const auto count =
      std::ranges::count_if(ListPairTasks(store, options, incomparable), &PairTask::NeedsMatching);
  if (count == 0) return;
  Fail(
      "{}: {} pair(s) cannot be matched, because their two images have descriptors of different "
      "types or normalisations, or of two extractors; `run` gives all one kind, with --force for "
      "another program's",
      store.name(), count);
}

void WarnOfStalePairs(Store& store, const PairStageOptions& options, Progress& progress) {
  const auto count =
      std::ranges::count_if(ListAllPairTasks(store, options), [&](const PairTask& task) {
        return task.first_stage != PairStage::kDone ||
               store.catalog().pairs.at(task.pair.InStoredOrder()).IsWithheld();
      });
  if (count == 0) return;
  progress.Warning(
      fmt::format("{} pair(s) are out of date until the next `match` or `run`", count));
}

std::size_t CountForeignPairs(const Catalog& catalog) {
  return std::ranges::count_if(catalog.pairs, [](const auto& entry) {
    const PairRecord& record = entry.second;
    return record.HasForeignMatches() || (record.HasForeignGeometry() && !record.IsWithheld());
  });
}

void RequireUndamagedForeignGeometry(Store& store) {
  for (const auto& [pair, record] : store.catalog().pairs) {
    // Reading a geometry checks it.
    if (record.HasForeignGeometry() && record.IsPublished())
      store.VerifiedGeometryOf(pair.first, pair.second);
  }
}

void RequireNewImagesPaired(Store& store, Progress& progress) {
  const Catalog& catalog = store.catalog();
  const auto paired = catalog.PairsByImage();
  std::vector<ImageId> unpaired = catalog.ImagesWithFeatures();
  std::erase_if(unpaired, [&](ImageId id) { return paired.contains(id); });
  if (unpaired.empty()) return;
  const ImageId newest = std::ranges::max(unpaired);
  const std::string problem = fmt::format(
      R"({} image(s) are in no pair, such as {}, because the pairing rule is "list": give )"
      "--pair-list, or another rule with --pairs",
      unpaired.size(), catalog.images.at(newest).name);
  if (newest >= store.FirstImageIdAddedAfterPairList()) Fail("{}: {}", store.name(), problem);
  progress.Warning(problem);
}

}  // namespace tiepoint
