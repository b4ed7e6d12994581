#include "base/fail.h"
#include "database/match_check.h"
#include "pipeline/pairs/pair_state.h"
#include "pipeline/pairs/pair_store.h"
#include "pipeline/shards/merge.h"

namespace tiepoint {
namespace {

void RequireSameOptions(const Job& job, const ShardSet& shards) {
  const OptionValues ours = ValuesOf(job.settings);
  for (const auto& [name, value] : shards.options()) {
    if (ours.at(name) == value) continue;
    Fail(R"({}: it was made with --{} "{}", but {} has "{}")", shards.paths().front().string(),
         name, value, job.request.database.string(), ours.at(name));
  }
}

struct Result {
  PairTask task;
  PairRecord record;  // The shard's.
};

// Those that the database lacks. Throws if any was made from other inputs than it has.
std::vector<Result> NewResults(Job& job, Connection& shard) {
  const std::map<ImagePair, PairRecord> records = ReadPairs(shard);
  std::vector<ImagePair> pairs;
  for (const auto& [pair, record] : records) {
    if (job.scene.pairs.contains(pair)) pairs.push_back(pair);
  }
  std::vector<Result> results;
  std::size_t fitting = 0;
  for (const PairTask& task : WorkableTasks(job, ListPairTasks(job, pairs))) {
    const PairRecord& record = records.at(task.stored_pair());
    if (!record.verified || !record.outcome || (task.needs_matching && !record.matched) ||
        record.verified->inputs != VerificationInputs(job.scene, task)) {
      continue;
    }
    ++fitting;
    if (!HasCurrentGeometry(job, task)) results.push_back({task, record});
  }
  if (fitting < records.size()) {
    shard.Fail(fmt::format("it was made from other features, cameras or pairs than {} has",
                           job.request.database.string()));
  }
  return results;
}

void Store(Job& job, Connection& shard, Result& result) {
  auto& [task, record] = result;
  const ImagePair pair = task.stored_pair();
  const auto checked = [&](Matches matches) {
    RequireMatchedKeypoints(shard, matches, job.scene.MatchedImageOf(pair.first),
                            job.scene.MatchedImageOf(pair.second));
    return matches;
  };
  if (task.needs_matching) task.matches = task.Reordered(checked(ReadMatches(shard, pair)));
  TwoViewGeometry geometry = ReadGeometry(shard, pair);
  geometry.inliers = checked(std::move(geometry.inliers));
  StoreVerified(job, task,
                {std::move(geometry), record.outcome.value_or(PairOutcome::kNoConsistentGeometry),
                 record.counts, record.cells});
}

}  // namespace

void MergePairs(Job& job, const ShardSet& shards) {
  RequireSameOptions(job, shards);
  std::size_t total = 0;
  for (const std::filesystem::path& path : shards.paths()) {
    Connection shard = OpenDatabase(path, Access::kImmutable);
    total += NewResults(job, shard).size();
  }
  job.progress.Begin("merge", total, "pairs");
  for (const std::filesystem::path& path : shards.paths()) {
    Connection shard = OpenDatabase(path, Access::kImmutable);
    for (Result& result : NewResults(job, shard)) {
      Store(job, shard, result);
      result.task.matches = Matches();
    }
  }
  job.done.pairs_merged = total;
}

}  // namespace tiepoint
