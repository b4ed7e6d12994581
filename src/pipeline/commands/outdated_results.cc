#include "pipeline/commands/outdated_results.h"

#include <fmt/format.h>

#include <algorithm>

#include "pipeline/images/rig_stage.h"
#include "pipeline/options/recipes.h"
#include "pipeline/pairs/user_lists_stage.h"

namespace tiepoint {
namespace {

// Look-alikes and strong lenses alone make at most this share of the pairs suspicious.
constexpr double kMaxNormalShareOfSuspiciousPairs = 0.25;

std::vector<std::string> DescribeChangedInputs(const Catalog& catalog,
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
    if (record.Verdict() == PairVerdict::kContradicted || belies_exif) ++suspicious;
  }
  if (pairs == 0) return OldReleaseResults::kNone;
  return suspicious > kMaxNormalShareOfSuspiciousPairs * pairs ? OldReleaseResults::kLikelyWrong
                                                               : OldReleaseResults::kLikelyRight;
}

PhotoChangeAudit AuditPhotosOf(const ReadModel& database, const std::filesystem::path& folder) {
  return AuditPhotos(database.catalog(), database.StoredOptions(), database.name(), folder);
}

std::vector<std::string> DescribeOutdatedResults(const ReadModel& database,
                                                 const std::filesystem::path& photo_folder,
                                                 Progress& progress) {
  std::vector<std::string> outdated =
      DescribeChangedInputs(database.catalog(), AuditPhotosOf(database, photo_folder));
  std::ranges::move(DescribeUnappliedUserPairLists(database), std::back_inserter(outdated));
  std::ranges::move(DescribeUnappliedRigFile(database), std::back_inserter(outdated));
  const OldReleaseResults older = JudgeOldReleaseResults(database);
  if (older == OldReleaseResults::kLikelyWrong) outdated.emplace_back(kOldReleaseResultsMessage);
  if (older == OldReleaseResults::kLikelyRight) progress.Warning(kOldReleaseResultsMessage);
  return outdated;
}

}  // namespace tiepoint
