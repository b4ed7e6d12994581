#include "pipeline/commands/merge.h"

#include <algorithm>

#include "base/fail.h"
#include "pipeline/commands/pair_lists.h"
#include "pipeline/commands/pair_steps.h"
#include "pipeline/commands/photo_steps.h"
#include "pipeline/commands/stage_inputs.h"
#include "pipeline/images/photo_audit.h"
#include "pipeline/options/stored_options.h"
#include "pipeline/shards/merge_pairs.h"

namespace tiepoint {
namespace {

// Gives the request the options of the shards of `extract`. Unless it is forced, this throws if
// they would make the database's images stale.
void AdoptOptionsOfShards(const ShardSet& shards, Connection& db, JobRequest& request) {
  const OptionValues stored = ReadCheckedOptions(db);
  const OptionValues ours = ValuesOf(ParseSettings(stored));
  // This returns false if the request has a value of its own.
  const auto adopt = [&](const std::string& name) {
    return std::ranges::count(request.reset, name) == 0 &&
           request.options.emplace(name, shards.options().at(name)).second;
  };
  for (const auto& [name, value] : shards.options()) {
    // To give a camera option asks for more than its value, so only those that differ are given.
    if (ours.at(name) == value || !adopt(name)) continue;
    if (name == "camera-model") adopt("camera-params");
    if (name == "camera-params") adopt("camera-size");
    if (request.force || !stored.contains(name) || NextImageId(db) == 1) continue;
    Fail(R"({}: it was made with --{} "{}", but {} has "{}"; --force redoes the database with it)",
         shards.paths().front().string(), name, value, request.database.string(), ours.at(name));
  }
}

void MergePairShards(Job& job, const ShardSet& shards) {
  const OptionValues ours = ValuesOf(job.settings);
  for (const auto& [name, value] : shards.options()) {
    if (ours.at(name) == value) continue;
    Fail(R"({}: it was made with --{} "{}", but {} has "{}")", shards.paths().front().string(),
         name, value, job.store.name(), ours.at(name));
  }
  job.done.pairs_merged = MergePairs(shards, PairStageOptionsOf(job), job.store, job.progress);
}

}  // namespace

JobSummary RunMerge(JobRequest request, Progress& progress) {
  const std::optional<ImageList> list = ReadPairList(request);
  const ShardSet shards(request.shards);
  const bool has_images = shards.stage() == kExtractStageName;
  Connection db = OpenNonShardDatabase(
      request.database, has_images ? DatabaseAccess::kCreate : DatabaseAccess::kReadWrite);
  if (has_images) {
    AdoptOptionsOfShards(shards, db, request);
  } else {
    RequireNoChangedPhotos(db);
  }

  Job job(request, progress, std::move(db));
  StageTimeline& timeline = job.runtime.timeline();
  if (has_images) timeline.Time("merge", [&] { MergeImageShards(job, shards); });
  if (shards.stage() == kMatchStageName)
    timeline.Time("merge", [&] { MergePairShards(job, shards); });
  PrepareImagesForPairing(job);
  PlanPairsForShards(job, list);
  CheckViewGraphAndPublishPairs(
      job, job.done.pairs_pending == 0 ? PairWork::kFinished : PairWork::kUnfinished);
  CheckPlannedPairsAtJobEnd(job);
  return job.Finish();
}

}  // namespace tiepoint
