#include "pipeline/commands/match_shard.h"

#include <algorithm>

#include "base/fail.h"
#include "pipeline/commands/pair_steps.h"
#include "pipeline/commands/stage_inputs.h"
#include "pipeline/options/stored_options.h"
#include "pipeline/pairs/pair_scheduler.h"
#include "pipeline/pairs/task_order.h"
#include "pipeline/shards/shard_set.h"

namespace tiepoint {
namespace {

// The size of a block does not depend on the machine, because every shard must divide the pairs
// alike.
constexpr std::size_t kImagesPerShardingBlock = 256;

// A shard's results must fit the database, so the choices that change that are left to `merge`.
JobRequest WithoutOptionsThatShardsCannotChange(JobRequest request, Connection& input,
                                                Progress& progress) {
  const OptionValues stored = ValuesOf(ParseSettings(ReadCheckedOptions(input)));
  OptionValues values = std::exchange(request.options, {});
  for (const std::string& name : std::exchange(request.reset, {}))
    values[name] = OptionNamed(name).get({});
  values.insert(stored.begin(), stored.end());
  for (const auto& [name, value] : ValuesOf(ParseSettings(values))) {
    Require(
        value == stored.at(name), name, value,
        fmt::format("{} in a shard, as in the database; `merge` can change it", stored.at(name)));
  }
  if (request.force || request.prune || request.recalibrate || request.HasPairList())
    progress.Notice("a shard leaves --force, --prune, --recalibrate and --pair-list to `merge`");
  request.force = request.prune = request.recalibrate = false;
  request.pair_list.reset();
  request.lists.pair_list.reset();
  return request;
}

// Returns the tasks that all shards together have to do.
std::vector<PairTask> UnfinishedTasks(Job& job, const PairStageOptions& options) {
  const Catalog& catalog = job.store.catalog();
  std::vector<PairTask> tasks = TasksOfAllPairs(job, options);
  const bool lacks_pairs = catalog.pairs.empty() && catalog.ImagesWithFeatures().size() > 1;
  if (lacks_pairs || !PlanCalibrations(catalog, tasks, options, {}).empty()) {
    Fail("{0}: shards need planned pairs and calibrated cameras; run `tiepoint merge {0}` first",
         job.store.name());
  }
  std::erase_if(tasks, [](const PairTask& task) { return task.first_stage == PairStage::kDone; });
  return tasks;
}

// Returns a hash that is the same for all shards that divide the same tasks.
Hash HashOfTasksAndSettings(const Job& job, const std::vector<PairTask>& tasks) {
  Hash hash = HashOf(job.recipes.matching, job.recipes.verification, job.recipes.guided);
  for (const auto& [name, value] : ValuesOf(job.settings)) hash = HashOf(hash, name, value);
  for (const PairTask& task : tasks) {
    hash = HashOf(hash, task.pair.first, task.pair.second, task.first_stage,
                  VerificationInputs(job.store.catalog(), task.pair).Digest());
  }
  return hash;
}

// Drops the tasks that an earlier try at the same shard has finished.
void DropFinishedTasks(Store& store, const ShardRecord& shard, std::vector<PairTask>& tasks) {
  std::vector<ImagePair> pairs(tasks.size());
  std::ranges::transform(tasks, pairs.begin(),
                         [](const PairTask& task) { return task.pair.InStoredOrder(); });
  const std::set<ImagePair> remaining = store.ResumeShard(shard, pairs);
  std::erase_if(
      tasks, [&](const PairTask& task) { return !remaining.contains(task.pair.InStoredOrder()); });
}

}  // namespace

JobSummary RunMatchShard(const JobRequest& given, Progress& progress) {
  const Shard shard = given.shard.value_or(Shard());
  ShardRecord record{
      .stage = std::string(kMatchStageName), .index = shard.index, .count = shard.count};
  Connection input = OpenNonShardDatabase(given.database, DatabaseAccess::kImmutable);
  const JobRequest request = WithoutOptionsThatShardsCannotChange(given, input, progress);
  Connection output = OpenShardOutput(request.output, record);
  CopyOptionsAndRecipes(input, output);
  Job job(request, progress, std::move(output), std::move(input));
  job.store.IgnoreLeftOutPairs();

  const PairStageOptions options = PairStageOptionsOf(job);
  std::vector<PairTask> tasks = UnfinishedTasks(job, options);
  record.work_hash = HashOfTasksAndSettings(job, tasks);
  OrderTasksByImageBlocks(tasks, kImagesPerShardingBlock);
  KeepItemsOfShard(tasks, shard);
  DropFinishedTasks(job.store, record, tasks);
  PairScheduler scheduler(options, job.store, job.runtime);
  scheduler.Run(std::move(tasks));
  AddPairCountsToJob(job, scheduler);
  record.finished = true;
  job.store.PutShardRecord(record);
  return job.Finish();
}

}  // namespace tiepoint
