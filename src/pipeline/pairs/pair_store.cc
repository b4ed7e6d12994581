#include "pipeline/pairs/pair_store.h"

#include "pipeline/pairs/pair_state.h"

namespace tiepoint {

std::size_t PlanPairs(Job& job, std::span<const ImagePair> pairs) {
  std::vector<ImagePair> added;
  for (const ImagePair pair : pairs) {
    if (job.scene.pairs.try_emplace(pair).second) added.push_back(pair);
  }
  const std::size_t count = added.size();
  job.writer.Post([added = std::move(added)](Connection& db) {
    for (const ImagePair pair : added) PlanPair(db, pair);
  });
  return count;
}

void StoreForeignMatches(Job& job, ImagePair pair, Matches matches) {
  const std::size_t count = matches.size();
  (job.scene.pairs[pair] = {}).match_count = count;
  job.writer.Post(
      [pair, matches = std::move(matches)](Connection& db) {
        ClearPair(db, pair);
        WriteMatches(db, pair, matches, std::nullopt);
      },
      count * sizeof(Match));
}

DatabaseWriter::Task TakeRawMatches(const Job& job, PairTask& task) {
  const PairRecord before = std::exchange(*task.record, {});
  task.record->match_count = task.matches.size();
  task.record->matched = {job.recipes.matching, task.features};
  task.needs_matching = false;
  return
      [pair = task.stored_pair(), matches = task.Reordered(task.matches),
       matched = task.record->matched,
       had_results = before.match_count || before.inlier_count || before.outcome](Connection& db) {
        if (had_results) ClearPair(db, pair);
        WriteMatches(db, pair, matches, matched);
      };
}

void StoreVerified(Job& job, PairTask& task, PairResult result) {
  DatabaseWriter::Task store_matches = task.needs_matching ? TakeRawMatches(job, task) : nullptr;
  const Provenance verified{job.recipes.verification, VerificationInputs(job.scene, task)};
  PairRecord& record = *task.record;
  record.inlier_count = result.geometry.inliers.size();
  record.verified = verified;
  record.outcome = result.outcome;
  record.counts = result.counts;
  record.cells = result.cells;
  record.withheld = false;

  const std::size_t bytes = (task.matches.size() + result.geometry.inliers.size()) * sizeof(Match);
  job.writer.Post(
      [pair = task.stored_pair(), store_matches = std::move(store_matches),
       result = std::move(result), verified](Connection& db) {
        if (store_matches) store_matches(db);
        WriteGeometry(db, pair, result.geometry, result.outcome, result.counts, verified,
                      result.cells);
      },
      bytes, "verify");
  job.progress.Step();
}

}  // namespace tiepoint
