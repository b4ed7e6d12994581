#include "pipeline/commands/outputs.h"

#include <algorithm>

#include "base/fail.h"
#include "pipeline/images/photo_audit.h"
#include "pipeline/options/recipes.h"
#include "store/read_model.h"

namespace tiepoint {
namespace {

constexpr const char* kOldReleaseResultsMessage =
    "an older Tiepoint made these results; `tiepoint run` corrects what it got wrong";

// Look-alikes and strong lenses alone make at most this share of the pairs suspicious.
constexpr double kMaxNormalShareOfSuspiciousPairs = 0.25;

enum class OldReleaseResults : std::uint8_t { kNone, kLikelyRight, kLikelyWrong };

// Judges the pairs that release 0.1 verified, which believed a wrong EXIF focal length or a false
// edge of the view graph. Pairs that the view graph rejects are the sign of either, and so are
// uncalibrated ones between EXIF's cameras.
OldReleaseResults JudgeOldReleaseResults(const ReadModel& database) {
  const Catalog& catalog = database.catalog();
  std::set<RecipeId> unsound;
  for (const auto& [id, recipe] : database.StoredRecipes()) {
    if (IsKnownFaultyVerificationRecipe(recipe)) unsound.insert(id);
  }
  if (unsound.empty()) return OldReleaseResults::kNone;
  std::map<ImagePair, PairKind> kinds = database.PublishedKinds();
  const auto is_from_exif = [&](ImageId id) {
    const auto camera = catalog.cameras.find(catalog.images.at(id).camera);
    return camera != catalog.cameras.end() && camera->second.focal_source == FocalSource::kExif;
  };
  int pairs = 0;
  int suspicious = 0;
  for (const auto& [pair, record] : catalog.pairs) {
    const std::optional<Provenance>& provenance = record.geometry_provenance;
    if (!record.IsVerified() || !provenance || !unsound.contains(provenance->recipe)) continue;
    ++pairs;
    const bool belies_exif = is_from_exif(pair.first) && is_from_exif(pair.second) &&
                             kinds[pair] == PairKind::kUncalibrated;
    if (record.ContradictsViewGraph() || belies_exif) ++suspicious;
  }
  if (pairs == 0) return OldReleaseResults::kNone;
  return suspicious > kMaxNormalShareOfSuspiciousPairs * pairs ? OldReleaseResults::kLikelyWrong
                                                               : OldReleaseResults::kLikelyRight;
}

PhotoChangeAudit AuditPhotosOf(const ReadModel& database, const std::filesystem::path& folder) {
  return AuditPhotos(database.catalog(), database.StoredOptions(), database.name(), folder);
}

// Returns a sentence for each reason why an export of the database would be out of date.
std::vector<std::string> DescribeOutdatedResults(const Catalog& catalog,
                                                 const PhotoChangeAudit& audit) {
  std::vector<std::string> sentences;
  for (const auto* problems : {&audit.changed_photo_messages, &audit.missing_photo_messages}) {
    for (const auto& [id, problem] : *problems)
      sentences.push_back(problem + "; `tiepoint run` brings the database up to date");
  }
  for (const ImageId id : catalog.ImagesWithMismatchedCameraSize()) {
    const ImageRecord& image = catalog.images.at(id);
    const ImageOrigin origin = image.origin.value_or(ImageOrigin());
    const Camera& camera = catalog.CameraOf(id);
    sentences.push_back(fmt::format("{}: it is {}x{}, but its camera is {}x{}", image.name,
                                    origin.width, origin.height, camera.width, camera.height));
  }
  const auto pairs = std::ranges::count_if(
      catalog.pairs, [](const auto& entry) { return entry.second.IsWithheld(); });
  if (pairs == 0) return sentences;
  sentences.push_back(
      fmt::format("{} pair(s) are out of date, as their cameras or features have changed; "
                  "`tiepoint match` redoes them, with --force if they are another program's",
                  pairs));
  return sentences;
}

}  // namespace

ExportSummary Export(const ExportRequest& given, Progress& progress) {
  const ExportRequest request = WithExportFormatDefaults(given);
  const ReadModel database(request.database);
  const PhotoChangeAudit audit = AuditPhotosOf(database, database.PhotoFolder(request.photos));
  std::vector<std::string> outdated = DescribeOutdatedResults(database.catalog(), audit);
  const OldReleaseResults older = JudgeOldReleaseResults(database);
  if (older == OldReleaseResults::kLikelyWrong) outdated.emplace_back(kOldReleaseResultsMessage);
  if (older == OldReleaseResults::kLikelyRight) progress.Warning(kOldReleaseResultsMessage);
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
