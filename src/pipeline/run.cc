#include "pipeline/run.h"

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"
#include "database/schema.h"
#include "pipeline/camera_assignment.h"
#include "pipeline/import_stage.h"
#include "pipeline/pair_state.h"
#include "pipeline/stages.h"

namespace tiepoint {
namespace {

bool Extracts(Command command) { return command == Command::kRun || command == Command::kExtract; }

void Extract(Job& job) {
  const PhotoSources sources = FindPhotoSources(job);
  job.done.skipped = sources.unreadable;
  job.done.passed_links = sources.passed_links;
  job.done.other_files = sources.other_files;
  if (!sources.unused_masks.empty()) {
    job.progress.Warning(fmt::format("{} mask(s) belong to no photo, such as {}",
                                     sources.unused_masks.size(), sources.unused_masks.front()));
  }
  ExtractFeatures(job, ComparePhotos(job, sources.photos));

  std::vector<SkippedFile>& skipped = job.done.skipped;
  std::ranges::sort(skipped, NaturalLess, &SkippedFile::name);
  for (const SkippedFile& file : skipped) {
    job.progress.Warning(fmt::format("skipped {}: {}", file.name, file.cause));
  }
  // This comes before pruning, so that an unmounted disk cannot empty a database.
  if (skipped.size() == sources.photos.size() + sources.unreadable.size()) {
    Fail("{}: it holds no readable photo", job.request.photos.string());
  }
  SettleMissingPhotos(job, sources.photos);
  job.writer.Post([photos = std::filesystem::canonical(job.request.photos)](Connection& db) {
    WritePhotoFolder(db, photos);
  });
}

// For a step whose error, such as a wrong name in a list, must not cost the work before it.
template <class Step>
void KeepingWhatIsDone(Job& job, const Step& step) {
  try {
    step();
  } catch (const Error&) {
    job.writer.Finish();
    throw;
  }
}

Summary RunStages(const Request& request, Progress& progress) {
  // Inputs are read first, so that a mistake in one touches nothing.
  ValidateGiven(request.options);
  std::optional<NameList> list;
  if (request.pair_list) list.emplace(*request.pair_list);
  std::optional<Import> imported;
  if (request.command == Command::kImport) imported.emplace(request, progress);
  const bool extracts = Extracts(request.command);

  Job job(request, progress,
          OpenDatabase(request.database, extracts || imported ? Access::kCreate : Access::kExtend));
  if (extracts) Extract(job);
  if (imported) job.timeline.Time("import", [&] { imported->Store(job); });
  if (request.device)
    job.device();  // A missing device is an error even if there is no work for it.
  if (request.prune) job.writer.Post(&DeleteLeftovers);
  CameraAssignment(job).UpdateAll();
  if (request.command == Command::kRun || request.command == Command::kMatch) {
    KeepingWhatIsDone(job, [&] { PlanPairs(job, list); });
  }
  if (request.command != Command::kExtract) {
    MatchAndVerify(job);
    job.timeline.Time("view_graph", [&] { CheckViewGraph(job); });
  }
  KeepingWhatIsDone(job, [&] { ReviewPairs(job); });
  job.timeline.Time("commit", [&] { job.writer.Finish(); });
  return {OverviewOf(job.scene), std::move(job.done), job.timeline.Stages(),
          job.timeline.Seconds()};
}

}  // namespace

Summary Run(const Request& request, Progress& progress) {
  RequireWithin("threads", request.threads, 0, 1024);
  std::error_code ignored;
  const bool existed = std::filesystem::exists(request.database, ignored);
  try {
    return RunStages(request, progress);
  } catch (...) {
    // A file that nothing was ever committed to is empty.
    if (!existed && std::filesystem::file_size(request.database, ignored) == 0) {
      std::filesystem::remove(request.database, ignored);
    }
    throw;
  }
}

}  // namespace tiepoint
