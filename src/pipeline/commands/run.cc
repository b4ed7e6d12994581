// Each command is a short list of steps, and each step a run of stages.

#include "pipeline/commands/run.h"

#include <algorithm>

#include "base/fail.h"
#include "export/model_folder.h"
#include "pipeline/commands/align.h"
#include "pipeline/commands/match_shard.h"
#include "pipeline/commands/merge.h"
#include "pipeline/commands/pair_lists.h"
#include "pipeline/commands/pair_steps.h"
#include "pipeline/commands/photo_steps.h"
#include "pipeline/commands/stage_inputs.h"
#include "pipeline/foreign/import_stage.h"
#include "pipeline/foreign/listed_matches.h"
#include "pipeline/images/photo_audit.h"
#include "pipeline/pairs/pair_review.h"

namespace tiepoint {
namespace {

// Opens a database for a command that works on its stored features.
Connection OpenDatabaseRequiringUnchangedPhotos(const JobRequest& request) {
  Connection db = OpenNonShardDatabase(request.database, DatabaseAccess::kReadWrite);
  RequireNoChangedPhotos(db);
  return db;
}

JobSummary RunExtractAndMatch(const JobRequest& request, Progress& progress) {
  const std::optional<ImageList> list = ReadPairList(request);
  Connection db = OpenNonShardDatabase(request.database, DatabaseAccess::kCreate);
  // A model that is in the way is reported before any work is done.
  if (!request.model.empty())
    ModelFolder(request.model, ReadWrittenModelFiles(db)).RequireReplaceable(request.force);
  Job job(request, progress, std::move(db));
  RequirePosesOutsideModel(job.settings.poses, request.model);
  ExtractPhotos(job);
  PrepareImagesForPairing(job);
  PlanAndMatchPairs(job, list);
  CheckViewGraphAndPublishPairs(job, PairWork::kFinished);
  CheckPlannedPairsAtJobEnd(job);
  JobSummary summary = job.Finish();
  if (request.model.empty()) return summary;
  summary.model = AlignAndWriteModel({.database = request.database,
                                      .out = request.model,
                                      .force = request.force,
                                      .stop = request.stop},
                                     job.runtime);
  summary.stages = job.runtime.timeline().Stages();
  summary.seconds = job.runtime.timeline().Seconds();
  return summary;
}

JobSummary RunExtract(JobRequest request, Progress& progress) {
  const std::optional<Shard> shard = request.shard;
  // A shard holds its share of the photos, and no others.
  if (shard) request.prune = true;
  Job job(request, progress,
          shard ? OpenShardOutput(request.database,
                                  {std::string(kExtractStageName), shard->index, shard->count})
                : OpenNonShardDatabase(request.database, DatabaseAccess::kCreate));
  ExtractPhotos(job);
  PrepareImagesForPairing(job);
  CheckViewGraphAndPublishPairs(job, PairWork::kUnfinished);
  WarnOfStalePairs(job.store, PairStageOptionsOf(job), progress);
  return job.Finish();
}

JobSummary RunMatch(const JobRequest& request, Progress& progress) {
  const std::optional<ImageList> list = ReadPairList(request);
  Job job(request, progress, OpenDatabaseRequiringUnchangedPhotos(request));
  PrepareImagesForPairing(job);
  PlanAndMatchPairs(job, list);
  CheckViewGraphAndPublishPairs(job, PairWork::kFinished);
  CheckPlannedPairsAtJobEnd(job);
  return job.Finish();
}

JobSummary RunVerify(const JobRequest& request, Progress& progress) {
  Job job(request, progress, OpenDatabaseRequiringUnchangedPhotos(request));
  PrepareImagesForPairing(job);
  VerifyStoredMatches(job);
  CheckViewGraphAndPublishPairs(job, PairWork::kFinished);
  ReportAndCheckForeignPairs(job);
  return job.Finish();
}

// Verifies and publishes what an import has stored.
JobSummary FinishImport(Job& job) {
  PrepareImagesForPairing(job);
  VerifyStoredMatches(job);
  CheckViewGraphAndPublishPairs(job, PairWork::kFinished);
  if (job.settings.pairing.pairs == kListPairingModeName) job.store.MarkImagesAsOlderThanPairList();
  return job.Finish();
}

// Makes the pairing rule "list" if the files bring matches and all of the database's images, and
// returns true then. The next `match` would otherwise go on to all pairs, perhaps without
// descriptors.
bool SwitchPairingRuleToImportedList(const ForeignFeatureFiles& files, Connection& db) {
  const auto is_imported = [&](const auto& entry) {
    return files.images().contains(entry.second.name);
  };
  if (files.pair_count() == 0 || !std::ranges::all_of(ReadImages(db), is_imported) ||
      ReadOptions(db)["pairs"] == kListPairingModeName) {
    return false;
  }
  WriteOptions(db, {{"pairs", std::string(kListPairingModeName)}});
  return true;
}

JobSummary RunImport(const JobRequest& request, Progress& progress) {
  const ForeignFeatureFiles files(request.source.folder, request.source.format, progress);
  Connection db = OpenNonShardDatabase(request.database, DatabaseAccess::kCreate);
  const bool has_switched_rule = SwitchPairingRuleToImportedList(files, db);
  Job job(request, progress, std::move(db));
  job.done.skipped = job.runtime.timeline().Time("import", [&] {
    return ImportFeaturesAndMatches({.files = files,
                                     .photo_folder = request.photos,
                                     .feature_options = job.settings.extraction,
                                     .writer = ImageWriterOptionsOf(job)},
                                    job.store, job.runtime);
  });
  job.done.images_imported = files.names().size();
  job.done.pairs_imported = files.pair_count();
  if (has_switched_rule)
    progress.Notice("the pairing rule is now \"list\": later jobs add pairs only with --pairs");
  return FinishImport(job);
}

// Runs the stand-in's import of raw matches between the database's own features.
JobSummary RunMatchListImport(const JobRequest& request, Progress& progress) {
  Job job(request, progress, OpenDatabaseRequiringUnchangedPhotos(request));
  job.done.pairs_imported = ImportListedMatches(request.stand_in.match_list, job.store, progress);
  return FinishImport(job);
}

JobSummary RunCommand(const JobRequest& request, Progress& progress) {
  switch (request.command) {
    case Command::kRun:
      return RunExtractAndMatch(request, progress);
    case Command::kExtract:
      return RunExtract(request, progress);
    case Command::kMatch:
      return request.shard ? RunMatchShard(request, progress) : RunMatch(request, progress);
    case Command::kVerify:
      return RunVerify(request, progress);
    case Command::kImport:
      return request.stand_in.match_list.empty() ? RunImport(request, progress)
                                                 : RunMatchListImport(request, progress);
    case Command::kMerge:
      break;
  }
  return RunMerge(request, progress);
}

void Validate(const JobRequest& request) {
  RequireWithin("threads", request.threads, 0, kMaxThreads);
  ValidateOptionValues(request.options);
  const bool is_match_shard = request.shard && request.command == Command::kMatch;
  const bool has_output = !request.output.empty();
  if (is_match_shard != has_output)
    Fail<OptionError>("output and --shard go together, and only in `match`");
  if (!request.shard) return;
  const auto [index, count] = *request.shard;
  Require(index >= 0 && index < count, "shard", fmt::format("{}/{}", index, count),
          "I/N, with I from 0 to N - 1");
  if (!is_match_shard && request.command != Command::kExtract)
    Fail<OptionError>("shard is for `extract` and `match`");
}

}  // namespace

JobSummary Run(const JobRequest& request, Progress& progress) {
  Validate(request);
  const std::filesystem::path& written = request.output.empty() ? request.database : request.output;
  std::error_code ignored;
  const bool existed = std::filesystem::exists(written, ignored);
  try {
    return RunCommand(request, progress);
  } catch (...) {
    // A file that nothing was ever committed to is empty.
    if (!existed && std::filesystem::file_size(written, ignored) == 0) {
      std::filesystem::remove(written, ignored);
    }
    throw;
  }
}

}  // namespace tiepoint
