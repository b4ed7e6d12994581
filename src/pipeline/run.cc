#include "pipeline/run.h"

#include <algorithm>
#include <set>

#include "base/fail.h"
#include "base/text.h"
#include "database/schema.h"
#include "pipeline/camera_assignment.h"
#include "pipeline/import_stage.h"
#include "pipeline/stages.h"

namespace tiepoint {
namespace {

bool Extracts(Command command) { return command == Command::kRun || command == Command::kExtract; }

// They stay, so that an unmounted disk cannot empty a database.
void WarnOfMissingPhotos(const Job& job, const PhotoFolder& folder) {
  std::set<std::string_view> missing;
  for (const auto& [id, image] : job.scene.images) missing.insert(image.name);
  for (const PhotoFile& file : folder.photos) missing.erase(file.name);
  if (missing.empty()) return;
  job.progress.Warning(fmt::format("the database keeps {} image(s) whose photo is gone, such as {}",
                                   missing.size(), *missing.begin()));
}

void Extract(Job& job, const PhotoFolder& folder) {
  job.done.skipped = folder.unreadable;
  job.done.other_files = folder.other_files;
  ExtractFeatures(job, folder.photos);

  std::vector<SkippedFile>& skipped = job.done.skipped;
  std::ranges::sort(skipped, NaturalLess, &SkippedFile::name);
  for (const SkippedFile& file : skipped) {
    job.progress.Warning(fmt::format("skipped {}: {}", file.name, file.cause));
  }
  if (skipped.size() == folder.photos.size() + folder.unreadable.size()) {
    Fail("{}: it holds no readable JPEG or PNG photo", job.request.photos.string());
  }
  WarnOfMissingPhotos(job, folder);
  job.writer.Post([photos = std::filesystem::canonical(job.request.photos)](Connection& db) {
    WritePhotoFolder(db, photos);
  });
}

Summary RunStages(const Request& request, Progress& progress) {
  // Inputs are read first, so that a mistake in one touches nothing.
  ValidateGiven(request.options);
  std::optional<PairList> list;
  if (request.pair_list) list.emplace(*request.pair_list);
  std::optional<Import> imported;
  if (request.command == Command::kImport) imported.emplace(request, progress);
  const bool extracts = Extracts(request.command);
  const PhotoFolder folder = extracts ? ScanPhotoFolder(request.photos) : PhotoFolder{};

  Job job(request, progress,
          OpenDatabase(request.database, extracts || imported ? Access::kCreate : Access::kExtend));
  if (extracts) Extract(job, folder);
  if (imported) job.timeline.Time("import", [&] { imported->Store(job); });
  if (request.device)
    job.device();  // A missing device is an error even if there is no work for it.
  CameraAssignment(job).UpdateAll();
  if (request.command == Command::kRun || request.command == Command::kMatch) {
    try {
      PlanPairs(job, list);
    } catch (const Error&) {
      job.writer.Finish();  // A wrong name in the list must not cost the features.
      throw;
    }
  }
  if (request.command != Command::kExtract) {
    MatchAndVerify(job);
    job.timeline.Time("view_graph", [&] { CheckViewGraph(job); });
  }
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
