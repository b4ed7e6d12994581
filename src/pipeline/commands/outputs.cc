#include "pipeline/commands/outputs.h"

#include <algorithm>

#include "base/fail.h"
#include "database/schema.h"
#include "pipeline/images/photo_audit.h"
#include "pipeline/options/recipes.h"
#include "pipeline/scene/outdated_pairs.h"

namespace tiepoint {
namespace {

constexpr const char* kOfOlderResults =
    "an older Tiepoint made these results; `tiepoint run` corrects what it got wrong";

// Look-alikes and strong lenses alone stay below this share of the pairs.
constexpr double kUsualSuspiciousShare = 0.25;

enum class OlderResults : std::uint8_t { kNone, kLikelyRight, kLikelyWrong };

// Older code believed a wrong EXIF focal length, or a false edge of the view graph. Pairs that the
// view graph rejects are the sign of either, and so are uncalibrated ones between EXIF's cameras.
OlderResults JudgeOlderResults(Connection& db, const Scene& scene) {
  const std::set<RecipeId> superseded = SupersededVerifications(db);
  if (superseded.empty()) return OlderResults::kNone;
  std::map<ImagePair, PairKind> kinds = ReadKinds(db);
  const auto is_from_exif = [&](ImageId id) {
    const auto camera = scene.cameras.find(scene.images.at(id).camera);
    return camera != scene.cameras.end() && camera->second.focal_source == FocalSource::kExif;
  };
  int pairs = 0;
  int suspicious = 0;
  for (const auto& [pair, record] : scene.pairs) {
    const bool is_contradicted = record.outcome == PairOutcome::kContradictsTheViewGraph;
    if (!record.verified || !superseded.contains(record.verified->recipe) ||
        (record.inlier_count == 0 && !is_contradicted)) {
      continue;
    }
    ++pairs;
    const bool belies_exif = is_from_exif(pair.first) && is_from_exif(pair.second) &&
                             kinds[pair] == PairKind::kUncalibrated;
    if (is_contradicted || belies_exif) ++suspicious;
  }
  if (pairs == 0) return OlderResults::kNone;
  return suspicious > kUsualSuspiciousShare * pairs ? OlderResults::kLikelyWrong
                                                    : OlderResults::kLikelyRight;
}

std::vector<std::string> WhatIsOutdated(const Scene& scene, const PhotoAudit& audit) {
  std::vector<std::string> sentences;
  for (const auto* problems : {&audit.changed, &audit.gone}) {
    for (const auto& [id, problem] : *problems)
      sentences.push_back(problem + "; `tiepoint run` brings the database up to date");
  }
  for (const ImageId id : scene.ImagesOfOtherSizeThanTheirCameras()) {
    const ImageRecord& image = scene.images.at(id);
    const ImageOrigin origin = image.origin.value_or(ImageOrigin());
    const Camera& camera = scene.CameraOf(id);
    sentences.push_back(fmt::format("{}: it is {}x{}, but its camera is {}x{}", image.name,
                                    origin.width, origin.height, camera.width, camera.height));
  }
  const auto pairs =
      std::ranges::count_if(scene.pairs, [](const auto& entry) { return entry.second.withheld; });
  if (pairs == 0) return sentences;
  sentences.push_back(
      fmt::format("{} pair(s) are out of date, as their cameras or features have changed; "
                  "`tiepoint match` redoes them, with --force if they are another program's",
                  pairs));
  return sentences;
}

}  // namespace

ExportSummary Export(const ExportRequest& given, Progress& progress) {
  const ExportRequest request = WithEveryOption(given);
  Connection db = OpenDatabase(request.database, Access::kRead);
  const Scene scene = ReadCurrentScene(db);
  const PhotoAudit audit =
      AuditPhotos(db, request.database, scene, ChoosePhotoFolder(request.photos, db));
  std::vector<std::string> outdated = WhatIsOutdated(scene, audit);
  const OlderResults older = JudgeOlderResults(db, scene);
  if (older == OlderResults::kLikelyWrong) outdated.emplace_back(kOfOlderResults);
  if (older == OlderResults::kLikelyRight) progress.Warning(kOfOlderResults);
  return WriteExport(request, db, scene, outdated, progress);
}

ReportSummary WriteReport(const ReportRequest& request, Progress& progress) {
  Connection db = OpenDatabase(request.database, Access::kRead);
  Scene scene = ReadCurrentScene(db);
  if (JudgeOlderResults(db, scene) != OlderResults::kNone) progress.Warning(kOfOlderResults);
  const std::filesystem::path photos = ChoosePhotoFolder(request.photos, db);
  PhotoAudit audit = AuditPhotos(db, request.database, scene, photos);
  audit.changed.merge(audit.gone);
  for (auto& [pair, record] : scene.pairs) {
    if (audit.changed.contains(pair.first) || audit.changed.contains(pair.second))
      HideGeometry(record);
  }
  ReportInput input{std::move(scene), photos, {}, audit.changed.size()};
  for (const auto& [id, source] : audit.sources) {
    if (!audit.changed.contains(id)) input.masks.emplace(id, source.mask);
  }
  return WriteReportPage(request, db, input, progress);
}

}  // namespace tiepoint
