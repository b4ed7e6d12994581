#include "pipeline/shards/match_shard.h"

#include "base/fail.h"
#include "pipeline/options/stored_options.h"
#include "pipeline/pairs/calibration_plan.h"
#include "pipeline/pairs/match_stage.h"
#include "pipeline/pairs/pair_state.h"
#include "pipeline/shards/shards.h"

namespace tiepoint {
namespace {

// Fixed, because every shard must divide the pairs alike.
constexpr std::size_t kBlockImages = 256;

[[noreturn]] void FailForLackOfPlan(const Request& request) {
  Fail("{0}: shards need planned pairs and calibrated cameras; run `tiepoint merge {0}` first",
       request.database.string());
}

// A shard's results must fit the database, so the choices that change that are left to `merge`.
Request WithoutChoices(Request request, Connection& input, Progress& progress) {
  const OptionValues stored = ValuesOf(ParseSettings(StoredValues(input)));
  OptionValues values = std::exchange(request.options, {});
  for (const std::string& name : std::exchange(request.reset, {}))
    values[name] = OptionNamed(name).get({});
  values.insert(stored.begin(), stored.end());
  for (const auto& [name, value] : ValuesOf(ParseSettings(values))) {
    Require(
        value == stored.at(name), name, value,
        fmt::format("{} in a shard, as in the database; `merge` can change it", stored.at(name)));
  }
  if (request.force || request.prune || request.recalibrate || request.pair_list)
    progress.Notice("a shard leaves --force, --prune, --recalibrate and --pair-list to `merge`");
  request.force = request.prune = request.recalibrate = false;
  request.pair_list.reset();
  return request;
}

// All that are due, in all shards.
std::vector<PairTask> DueTasks(Job& job) {
  std::vector<PairTask> tasks = WorkableTasks(job, ListPairTasks(job));
  const bool lacks_pairs = job.scene.pairs.empty() && job.scene.ImagesWithFeatures().size() > 1;
  if (lacks_pairs || !PlanCalibrations(job, tasks).empty()) FailForLackOfPlan(job.request);
  std::erase_if(tasks, [&](const PairTask& task) { return HasCurrentGeometry(job, task); });
  return tasks;
}

Hash HashOfWork(const Job& job, const std::vector<PairTask>& tasks) {
  Hash work = HashOf(job.recipes.matching, job.recipes.verification);
  for (const auto& [name, value] : ValuesOf(job.settings)) work = HashOf(work, name, value);
  for (const PairTask& task : tasks) {
    work = HashOf(work, task.first, task.second, task.needs_matching,
                  VerificationInputs(job.scene, task));
  }
  return work;
}

// Keeps what an earlier try at the same work finished, and plans the rest.
void Resume(Job& job, const ShardRecord& shard, std::vector<PairTask>& tasks) {
  job.writer.Call([&](Connection& db) {
    if (ReadShard(db).value_or(ShardRecord()).work != shard.work) {
      for (const auto& [pair, record] : ReadPairs(db)) DeletePair(db, pair);
    }
    WriteShard(db, shard);
    const std::map<ImagePair, PairRecord> stored = ReadPairs(db);
    std::erase_if(tasks, [&](const PairTask& task) {
      const auto found = stored.find(task.stored_pair());
      return found != stored.end() && found->second.verified;
    });
    for (const PairTask& task : tasks) PlanPair(db, task.stored_pair());
  });
}

}  // namespace

Summary RunMatchShard(const Request& given, Progress& progress) {
  const Shard shard = given.shard.value_or(Shard());
  Connection input = OpenWholeDatabase(given.database, Access::kImmutable);
  const Request request = WithoutChoices(given, input, progress);
  Connection output = OpenShardOutput(request.output, kMatchStage, shard);
  CopyOptionsAndRecipes(input, output);
  Job job(request, progress, std::move(output), std::move(input));

  job.scene.TakeLeftOutPairs();
  std::vector<PairTask> tasks = DueTasks(job);
  ShardRecord record{std::string(kMatchStage), shard.index, shard.count, HashOfWork(job, tasks)};
  OrderInBlocks(tasks, kBlockImages);
  KeepShare(tasks, shard);
  Resume(job, record, tasks);
  MatchRounds(job).Run(std::move(tasks));
  record.finished = true;
  job.writer.Post([record](Connection& db) { WriteShard(db, record); });
  return job.Finish();
}

}  // namespace tiepoint
