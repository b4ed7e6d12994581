#include "pipeline/pairs/pair_worker.h"

#include "base/fail.h"
#include "pipeline/pairs/geometry_results.h"
#include "store/oriented_pairs.h"

namespace tiepoint {

void PairWorker::VerifyAndGuide(PairTask task) {
  StageTimeline& timeline = runtime_.timeline();
  const PairViews pair = timeline.Wait("verify", [&] {
    return PairViews({store_.catalog(), task.pair}, options_.verify, store_.features());
  });
  GuidedMatchingInputs verified{pair, {}};
  if (task.first_stage == PairStage::kGuided) {
    verified.verification = StoredVerification(pair);
  } else if (task.IsSecondLook()) {
    verified.verification = timeline.Time("verify", [&] {
      return VerifyPairByPatches(*pair.first, *pair.second, task.matches, pair.options);
    });
    const PairRecord& first_look = store_.catalog().pairs.at(task.pair.InStoredOrder());
    if (verified.verification.geometry.inliers.size() <= first_look.UnguidedInlierCount()) {
      StoreFirstLookAsFinal(task.pair.InStoredOrder(), pair.inputs.Digest());
      return;
    }
  } else {
    verified.verification =
        timeline.Time("verify", [&] { return VerifyRawMatches(pair, task.matches); });
  }
  if (!options_.guided || !CanBeGuided(store_.catalog(), verified)) {
    StoreResults(task, verified, verified.verification);
    return;
  }
  guided_batch_tasks_.push_back(std::move(task));
  guided_batch_inputs_.push_back(std::move(verified));
  if (guided_batch_tasks_.size() == pairs_per_guided_batch_) Flush();
}

void PairWorker::Flush() {
  if (guided_batch_tasks_.empty()) return;
  const std::vector<Verification> guided =
      AddGuidedMatches(guided_batch_inputs_, *matcher_, runtime_.timeline());
  for (std::size_t i = 0; i < guided.size(); ++i)
    StoreResults(guided_batch_tasks_[i], guided_batch_inputs_[i], guided[i]);
  guided_batch_tasks_.clear();
  guided_batch_inputs_.clear();
}

Verification PairWorker::StoredVerification(const PairViews& pair) const {
  const ContentOrderedPair& images = pair.inputs.pair;
  std::optional<Verification> verification =
      ToVerification(pair, store_.GeometryResultsOf(images.first, images.second));
  if (!verification) {
    Fail("{}: the geometry of {} and {} is damaged; `tiepoint verify` makes it again",
         store_.name(), store_.catalog().images.at(images.first).name,
         store_.catalog().images.at(images.second).name);
  }
  return std::move(*verification);
}

void PairWorker::StoreResults(const PairTask& task, const GuidedMatchingInputs& verified,
                              const Verification& guided) const {
  std::optional<RawMatches> new_matches;
  if (task.first_stage == PairStage::kMatch) new_matches = task.MatchesToStore(options_.recipes);
  PairGeometryResults results =
      ToGeometryResults(verified.pair, verified.verification, guided, options_.recipes);
  if (task.IsSecondLook()) {
    // These two stay those of the first look, because they steer which pairs are looked at.
    const PairRecord& first_look = store_.catalog().pairs.at(task.pair.InStoredOrder());
    results.counts.coherent = first_look.counts.coherent;
    results.inlier_grid_masks =
        ReversedIfIdsDescend(first_look.inlier_grid_masks, task.pair.first, task.pair.second);
    results.verified_provenance.recipe = options_.recipes.second_look;
  }
  store_.PutGeometry(task.pair.first, task.pair.second, std::move(results), std::move(new_matches));
  runtime_.progress().Step();
}

void PairWorker::StoreFirstLookAsFinal(ImagePair pair, Hash inputs) const {
  const PairRecord& record = store_.catalog().pairs.at(pair);
  PairGeometryResults results{.outcome = record.outcome.value_or(PairOutcome::kTooFewMatches),
                              .counts = record.counts,
                              .inlier_grid_masks = record.inlier_grid_masks};
  if (record.IsVerified()) results = store_.GeometryResultsOf(pair.first, pair.second);
  results.verified_provenance = {options_.recipes.second_look, inputs};
  store_.PutGeometry(pair.first, pair.second, std::move(results), std::nullopt);
  runtime_.progress().Step();
}

}  // namespace tiepoint
