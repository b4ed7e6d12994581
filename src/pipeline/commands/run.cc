#include "pipeline/commands/run.h"

#include "base/fail.h"
#include "database/repairs.h"
#include "pipeline/foreign/import_stage.h"
#include "pipeline/foreign/listed_matches.h"
#include "pipeline/images/camera_assignment.h"
#include "pipeline/images/photo_audit.h"
#include "pipeline/images/photo_stages.h"
#include "pipeline/pairs/match_stage.h"
#include "pipeline/pairs/pair_plan.h"
#include "pipeline/pairs/pair_state.h"
#include "pipeline/pairs/transitive.h"
#include "pipeline/pairs/view_graph_stage.h"
#include "pipeline/pairs/withhold_stage.h"
#include "pipeline/shards/match_shard.h"
#include "pipeline/shards/merge.h"

namespace tiepoint {
namespace {

// For a step whose error, such as a wrong name in a list, must not cost the work before it.
template <class Step>
auto KeepingWhatIsDone(Job& job, const Step& step) {
  try {
    return step();
  } catch (const Error&) {
    job.writer.Finish();
    throw;
  }
}

// Returns early if a round is left to shards.
void PairAndMatch(Job& job, const std::optional<NameList>& list) {
  const bool by_shards = job.request.command == Command::kMerge;
  PairPlan plan = KeepingWhatIsDone(job, [&] { return PairPlan(job, list); });
  MatchRounds rounds(job);
  for (; plan.MayGoOn(); plan.PlanNextRound()) {
    rounds.Run(ListPairTasks(job, plan.round()));
    if (by_shards && CountDue(job, ListPairTasks(job, plan.round())) > 0) return;
  }
  plan.Prune();
  rounds.Run(ListPairTasks(job));
  MatchTransitively(job, rounds, job.request.colmap.transitive_iterations);
}

Connection OpenFor(const Request& request, bool adds_images) {
  if (request.shard) return OpenShardOutput(request.database, kExtractStage, *request.shard);
  return OpenWholeDatabase(request.database, adds_images ? Access::kCreate : Access::kExtend);
}

Summary RunStages(Request request, Progress& progress) {
  using enum Command;
  const Command command = request.command;
  // Inputs are read first, so that a mistake in one touches nothing.
  std::optional<NameList> list;
  if (request.pair_list) list.emplace(*request.pair_list);
  std::optional<Import> imported;
  const std::filesystem::path& match_list = request.colmap.match_list;
  if (command == kImport && match_list.empty()) imported.emplace(request, progress);
  const ShardSet shards(request.shards);
  const bool extracts = command == kRun || command == kExtract;
  const bool merges_images = shards.stage() == kExtractStage;
  if (request.shard) request.prune = true;  // It holds its share of the photos, and no others.

  Connection db = OpenFor(request, extracts || imported || merges_images);
  if (!extracts && !imported && !merges_images) RequireNoChangedPhotos(db, request.database);
  if (merges_images) AdoptOptions(shards, db, request);
  if (imported) imported->SettlePairingRule(db);
  Job job(request, progress, std::move(db));
  if (extracts) ExtractPhotos(job);
  if (imported) job.timeline.Time("import", [&] { imported->Store(job); });
  if (!match_list.empty()) StoreListedMatches(job, match_list);
  if (!shards.paths().empty()) {
    job.timeline.Time("merge", [&] { (merges_images ? MergeImages : MergePairs)(job, shards); });
  }
  // A missing device is an error even if there is no work for it.
  if (!request.devices.empty()) job.devices();
  if (request.prune) job.writer.Post(&DeleteLeftovers);
  SetAsideLeftOutImages(job);
  CameraAssignment(job).UpdateAll();
  if (command == kVerify || command == kImport) {
    MatchRounds(job).Run(ListPairTasks(job));
  } else if (command != kExtract) {
    PairAndMatch(job, list);
  }
  if (command == kMerge) job.done.pairs_pending = CountDue(job, ListPairTasks(job));
  WithholdOutdatedPairs(job);
  if (command != kExtract && job.done.pairs_pending == 0)
    job.timeline.Time("view_graph", [&] { CheckViewGraph(job); });
  KeepingWhatIsDone(job, [&] {
    ReviewPairs(job);
    RequireNewImagesPaired(job);
  });
  return job.Finish();
}

void Validate(const Request& request) {
  RequireWithin("threads", request.threads, 0, kMostThreads);
  ValidateGiven(request.options);
  const bool is_match_shard = request.shard && request.command == Command::kMatch;
  if (is_match_shard == request.output.empty())
    Fail<OptionError>("output and --shard go together, and only in `match`");
  if (!request.shard) return;
  const auto [index, count] = *request.shard;
  Require(index >= 0 && index < count, "shard", fmt::format("{}/{}", index, count),
          "I/N, with I from 0 to N - 1");
  if (!is_match_shard && request.command != Command::kExtract)
    Fail<OptionError>("shard is for `extract` and `match`");
}

}  // namespace

Summary Run(const Request& request, Progress& progress) {
  Validate(request);
  const std::filesystem::path& written = request.output.empty() ? request.database : request.output;
  std::error_code ignored;
  const bool existed = std::filesystem::exists(written, ignored);
  try {
    return request.output.empty() ? RunStages(request, progress) : RunMatchShard(request, progress);
  } catch (...) {
    // A file that nothing was ever committed to is empty.
    if (!existed && std::filesystem::file_size(written, ignored) == 0) {
      std::filesystem::remove(written, ignored);
    }
    throw;
  }
}

}  // namespace tiepoint
