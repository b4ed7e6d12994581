#include "pipeline/commands/export_command.h"

#include "pipeline/commands/align.h"
#include "pipeline/commands/outdated_results.h"

namespace tiepoint {

ExportSummary Export(const ExportRequest& given, Progress& progress) {
  ExportRequest request = WithExportFormatDefaults(given);
  if (!ExportNeedsModel(request.format)) {
    const ReadModel database(request.database);
    return WriteExport(
        request, database,
        DescribeOutdatedResults(database, database.PhotoFolder(request.photos), progress),
        progress);
  }
  request.model = std::make_shared<ModelWithContext>(ObtainModel({.database = request.database,
                                                                  .photos = request.photos,
                                                                  .threads = request.threads,
                                                                  .stop = request.stop},
                                                                 progress));
  // Alignment has refused a database that is out of date.
  const ReadModel database(request.database);
  const PhotoChangeAudit audit = AuditPhotosOf(database, database.PhotoFolder(request.photos));
  for (const auto& [id, source] : audit.sources) {
    if (!source.mask.empty()) request.masks[id] = source.mask;
  }
  return WriteExport(request, database, {}, progress);
}

}  // namespace tiepoint
