#include "pipeline/commands/outputs.h"

#include "pipeline/commands/align.h"
#include "pipeline/commands/outdated_results.h"

namespace tiepoint {

ExportSummary Export(const ExportRequest& given, Progress& progress) {
  ExportRequest request = WithExportFormatDefaults(given);
  if (ExportNeedsModel(request.format)) {
    const AlignRequest alignment{
        .database = request.database, .photos = request.photos, .stop = request.stop};
    request.model = std::make_shared<SparseModel>(ObtainModel(alignment, progress));
  }
  const ReadModel database(request.database);
  const std::vector<std::string> outdated =
      DescribeOutdatedResults(database, database.PhotoFolder(request.photos), progress);
  return WriteExport(request, database, outdated, progress);
}

ReportSummary WriteReport(const ReportRequest& request, Progress& progress) {
  ReadModel database(request.database);
  if (JudgeOldReleaseResults(database) != OldReleaseResults::kNone)
    progress.Warning(kOldReleaseResultsMessage);
  const std::filesystem::path photos = database.PhotoFolder(request.photos);
  const PhotoChangeAudit audit = AuditPhotosOf(database, photos);
  std::set<ImageId> outdated;
  for (const auto& [id, problem] : audit.changed_photo_messages) outdated.insert(id);
  for (const auto& [id, problem] : audit.missing_photo_messages) outdated.insert(id);
  database.HideGeometryOf(outdated);
  ReportInput input{.photos = photos, .masks = {}, .outdated_images = outdated.size()};
  for (const auto& [id, source] : audit.sources) {
    if (!outdated.contains(id)) input.masks.emplace(id, source.mask);
  }
  return WriteReportPage(request, database, input, progress);
}

}  // namespace tiepoint
