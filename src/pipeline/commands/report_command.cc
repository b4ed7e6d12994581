#include "pipeline/commands/report_command.h"

#include "pipeline/commands/outdated_results.h"
#include "pipeline/model/align_stage.h"
#include "pipeline/model/colour_stage.h"
#include "pipeline/model/earlier_model.h"

namespace tiepoint {
namespace {

// Returns the model that `align` would give, which may have no piece. Its points are coloured from
// the photos in `colours_from`, if that is given.
ModelWithContext AlignWithoutStoring(const ReadModel& database,
                                     const std::optional<std::filesystem::path>& colours_from,
                                     Runtime& runtime) {
  AlignInputs inputs(database, {}, runtime.threads(), runtime.progress());
  const Hash digest = inputs.Digest();
  std::optional<StoredModel> stored = database.ModelMadeFrom(digest);
  const bool has_colours = stored && stored->uncoloured_images == 0;
  if (!stored) AddEarlierModelToScene(ReadEarlierModel(database, digest), inputs);
  SparseModel model =
      stored ? std::move(stored->model) : AlignImages(inputs, runtime, AdjustBundle);
  if (colours_from && !has_colours && !model.pieces.empty())
    ColourPoints(model, inputs.context, *colours_from, runtime);
  return {std::move(model), std::move(inputs.context)};
}

// Hides the pairs of the photos that have changed or gone, and notes the masks of the others.
void AuditPhotosForReport(ReadModel& database, ReportInput& input) {
  const PhotoChangeAudit audit = AuditPhotosOf(database, input.photos);
  std::set<ImageId> outdated;
  for (const auto& [id, problem] : audit.changed_photo_messages) outdated.insert(id);
  for (const auto& [id, problem] : audit.missing_photo_messages) outdated.insert(id);
  database.HideGeometryOf(outdated);
  input.outdated_images = outdated.size();
  for (const auto& [id, source] : audit.sources) {
    if (!outdated.contains(id)) input.masks.emplace(id, source.mask);
  }
}

}  // namespace

ReportSummary Report(const ReportRequest& request, Progress& progress) {
  ReadModel database(request.database);
  const OldReleaseResults old_results = JudgeOldReleaseResults(database);
  if (old_results != OldReleaseResults::kNone) progress.Warning(kOldReleaseResultsMessage);
  Runtime runtime({.threads = request.threads, .stop = request.stop}, progress);
  ReportInput input;
  input.photos = database.PhotoFolder(request.photos);
  input.threads = runtime.threads();
  AuditPhotosForReport(database, input);
  input.align = [&]() -> std::optional<ModelWithContext> {
    if (old_results == OldReleaseResults::kLikelyWrong ||
        !database.catalog().ImagesWithMismatchedCameraSize().empty()) {
      return std::nullopt;
    }
    try {
      return AlignWithoutStoring(
          database, request.out.empty() ? std::nullopt : std::optional(input.photos), runtime);
    } catch (const Interrupted&) {
      throw;
    } catch (const Error& error) {
      // The rest of the report may show what is wrong. The cause stays off the page, as it may name
      // a folder.
      progress.Warning(error.what());
      return std::nullopt;
    }
  };
  return MakeReport(request, database, input, progress);
}

}  // namespace tiepoint
