#include "pipeline/pairs/pair_task.h"

#include <algorithm>

namespace tiepoint {
namespace {

bool NeedsMatching(const PairStageOptions& options, const ContentOrderedPair& pair,
                   const PairRecord& record) {
  if (!options.may_match) return false;
  // New matches would take a foreign geometry with them, so such a geometry protects the old ones.
  if (record.HasForeignGeometry() && !options.redo_geometry.redoes_foreign_results) return false;
  return options.redo_matches.MustRedo(JudgeResult(record.match_count, record.match_provenance,
                                                   {options.recipes.matching, pair.features_hash}));
}

void AddTask(Store& store, const PairStageOptions& options, ImagePair pair,
             const PairRecord& record, std::vector<PairTask>& tasks) {
  const Catalog& catalog = store.catalog();
  if (!catalog.HasFeatures(pair)) return;
  const ContentOrderedPair ordered = store.OrderByContent(pair);
  const PairStage first_stage = NeedsMatching(options, ordered, record)
                                    ? PairStage::kMatch
                                    : FirstStageAfterMatching(catalog, options, ordered);
  tasks.push_back({ordered, first_stage});
}

}  // namespace

std::vector<PairTask> ListAllPairTasks(Store& store, const PairStageOptions& options) {
  std::vector<PairTask> tasks;
  tasks.reserve(store.catalog().pairs.size());
  for (const auto& [pair, record] : store.catalog().pairs)
    AddTask(store, options, pair, record, tasks);
  return tasks;
}

std::vector<PairTask> ListPairTasks(Store& store, const PairStageOptions& options,
                                    std::span<const ImagePair> pairs) {
  std::vector<PairTask> tasks;
  tasks.reserve(pairs.size());
  for (const ImagePair pair : pairs)
    AddTask(store, options, pair, store.catalog().pairs.at(pair), tasks);
  return tasks;
}

bool HasIncomparableFeatures(const Catalog& catalog, const Recipes& recipes, ImagePair pair) {
  const ImageRecord& first = catalog.images.at(pair.first);
  const ImageRecord& second = catalog.images.at(pair.second);
  if (first.feature_type && second.feature_type && first.feature_type != second.feature_type)
    return true;
  return first.origin && second.origin &&
         !recipes.AreComparable(first.origin->recipe, second.origin->recipe);
}

std::vector<PairTask> TasksWithObtainableMatches(const Catalog& catalog, const Recipes& recipes,
                                                 std::vector<PairTask> tasks) {
  std::erase_if(tasks, [&](const PairTask& task) {
    const ImagePair pair = task.pair.InStoredOrder();
    if (task.NeedsMatching()) return HasIncomparableFeatures(catalog, recipes, pair);
    return !catalog.pairs.at(pair).match_count;
  });
  return tasks;
}

PairStage FirstStageAfterMatching(const Catalog& catalog, const PairStageOptions& options,
                                  const ContentOrderedPair& pair) {
  const PairRecord& record = catalog.pairs.at(pair.InStoredOrder());
  const Hash inputs = VerificationInputs(catalog, pair).Digest();
  const Provenance second_look{options.recipes.second_look, inputs};
  const bool has_had_second_look = record.geometry_provenance == second_look;
  const ResultStatus geometry = JudgeResult(
      record.verified_inlier_count, record.geometry_provenance,
      has_had_second_look ? second_look : Provenance{options.recipes.verification, inputs});
  if (options.redo_geometry.MustRedo(geometry)) return PairStage::kVerify;
  if (geometry == ResultStatus::kForeign || !record.IsVerified()) return PairStage::kDone;
  const ResultStatus guided =
      JudgeResult(record.guided_provenance, {options.recipes.guided, inputs});
  // The two stages' results are stored together, so with one missing the other cannot be trusted.
  if (guided == ResultStatus::kMissing) return PairStage::kVerify;
  if (guided == ResultStatus::kCurrent) return PairStage::kDone;
  // The later rounds of pairing go by the first look, which is no longer stored.
  return has_had_second_look ? PairStage::kVerify : PairStage::kGuided;
}

std::size_t CountUnfinishedPairTasks(std::span<const PairTask> tasks) {
  return tasks.size() - std::ranges::count(tasks, PairStage::kDone, &PairTask::first_stage);
}

}  // namespace tiepoint
