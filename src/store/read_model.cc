#include "store/read_model.h"

#include <fmt/format.h>

#include "base/fail.h"
#include "database/features.h"
#include "database/positions.h"
#include "database/published_geometry.h"
#include "database/rigs.h"
#include "database/schema.h"
#include "store/oriented_pairs.h"
#include "store/stale_pairs.h"

namespace tiepoint {
namespace {

// Makes an accepted pair count as withheld, and a rejected one as yet to be verified.
void HideGeometry(PairRecord& record) {
  if (!record.IsAccepted()) record.verified_inlier_count.reset();
  record.published_inlier_count = 0;
  record.selection_hash.reset();
  record.outcome.reset();
  record.is_disputed = false;
  record.counts = {};
}

}  // namespace

ReadModel::ReadModel(const std::filesystem::path& database)
    : db_(OpenDatabase(database, DatabaseAccess::kRead)), catalog_(ReadCatalog(db_)) {
  catalog_.EraseLeftOutPairs();
  const std::set<ImagePair> stale = FindPairsWithStaleGeometry(db_, catalog_);
  for (auto& [pair, record] : catalog_.pairs) {
    // Another program may have written an excluded pair since the last job.
    if (record.IsVerified() && catalog_.IsExcluded(pair)) record.SetVerdict(PairVerdict::kExcluded);
    if (record.IsWithheld() || (record.IsAccepted() && stale.contains(pair))) HideGeometry(record);
  }
  for (const auto& [id, image] : catalog_.images) ids_by_name_.emplace(image.name, id);
}

template <class Query>
auto ReadModel::Read(const Query& query) const {
  const std::lock_guard lock(db_mutex_);
  return query(db_);
}

void ReadModel::HideGeometryOf(const std::set<ImageId>& images) {
  for (auto& [pair, record] : catalog_.pairs) {
    if (images.contains(pair.first) || images.contains(pair.second)) HideGeometry(record);
  }
}

ImageId ReadModel::IdOf(const std::string& name) const {
  const auto exact = ids_by_name_.find(name);
  if (exact != ids_by_name_.end()) return exact->second;
  const std::optional<ImageId> id = catalog_.ImageNamed(name);
  if (!id) Fail(fmt::format("no image is named \"{}\"", name));
  return *id;
}

std::vector<Keypoint> ReadModel::KeypointsOf(ImageId id) const {
  return ToKeypoints(Read([id](Connection& db) { return ReadKeypoints(db, id); }));
}

Features ReadModel::FeaturesOf(ImageId id) const {
  return Read([id](Connection& db) { return ReadFeatures(db, id); });
}

std::optional<GpsFix> ReadModel::GpsOf(ImageId id) const {
  return Read([id](Connection& db) { return ReadPosition(db, id); });
}

PosePrior ReadModel::PosePriorOf(ImageId id) const {
  return Read([id](Connection& db) { return ReadPosePrior(db, id); });
}

Matches ReadModel::MatchesOf(ImageId from, ImageId to) const {
  return Read([&](Connection& db) { return ReadMatchesBetween(db, catalog_, from, to); });
}

std::optional<int> ReadModel::InlierCountOf(ImageId from, ImageId to) const {
  const auto found = catalog_.pairs.find(ImagePair::Of(from, to));
  if (found == catalog_.pairs.end()) return std::nullopt;
  return found->second.InlierCount();
}

TwoViewGeometry ReadModel::PublishedGeometryOf(ImageId from, ImageId to) const {
  if (InlierCountOf(from, to).value_or(0) == 0) return {};
  return Read([&](Connection& db) { return ReadPublishedGeometryBetween(db, catalog_, from, to); });
}

TwoViewGeometry ReadModel::VerifiedGeometryOf(ImageId from, ImageId to) const {
  if (!InlierCountOf(from, to)) return {};
  return Read([&](Connection& db) { return ReadVerifiedGeometryBetween(db, catalog_, from, to); });
}

Matches ReadModel::VerifiedInliersOf(ImageId from, ImageId to) const {
  Matches inliers = ReversedIfIdsDescend(
      Read([&](Connection& db) { return ReadVerifiedInliers(db, ImagePair::Of(from, to)); }), from,
      to);
  RequireMatchIndicesInRange(db_, catalog_, inliers, from, to);
  return inliers;
}

std::map<ImagePair, RelativePose> ReadModel::VerifiedPoses() const {
  return Read(&ReadVerifiedPoses);
}

RigsAndFrames ReadModel::Rigs() const { return Read(&ReadRigsAndFrames); }

StoredModel ReadModel::ModelWithoutPoints() const { return Read(&ReadModelWithoutPoints); }

std::optional<StoredModel> ReadModel::ModelMadeFrom(Hash inputs) const {
  return Read([inputs](Connection& db) { return ReadModelMadeFrom(db, inputs); });
}

std::map<Hash, ModelFileHashes> ReadModel::WrittenModelFiles() const {
  return Read(&ReadWrittenModelFiles);
}

std::map<ImagePair, PairKind> ReadModel::PublishedKinds() const {
  std::map<ImagePair, PairKind> kinds = Read(&ReadPublishedKinds);
  std::erase_if(kinds, [this](const auto& entry) {
    return InlierCountOf(entry.first.first, entry.first.second).value_or(0) == 0;
  });
  return kinds;
}

OptionValues ReadModel::StoredOptions() const { return Read(&ReadOptions); }

std::set<std::string> ReadModel::ListedPhotos() const { return Read(&ReadListedPhotos); }

std::map<RecipeId, Recipe> ReadModel::StoredRecipes() const { return Read(&ReadRecipes); }

std::filesystem::path ReadModel::PhotoFolder(
    const std::optional<std::filesystem::path>& given) const {
  if (!given) return Read(&ReadPhotoFolder);
  if (!std::filesystem::is_directory(*given)) tiepoint::Fail("{}: no such folder", given->string());
  return std::filesystem::absolute(*given);
}

SkippedNamesAndCauses ReadModel::SkippedFiles() const { return Read(&ReadSkippedFiles); }

std::vector<std::pair<std::string, double>> ReadModel::StageSeconds() const {
  return Read(&ReadStageSeconds);
}

}  // namespace tiepoint
