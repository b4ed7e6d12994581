#pragma once

#include <filesystem>
#include <mutex>
#include <set>
#include <unordered_map>

#include "base/pose_prior.h"
#include "base/rigs.h"
#include "database/job_log.h"
#include "database/model.h"
#include "store/catalog.h"
#include "tiepoint/gps.h"

namespace tiepoint {

// A database as a mapper should get it. `info`, the exports, the report and the libraries all read
// through this, and it changes nothing in the file. The pairs of the images that are left out are
// absent, and pairs with stale geometry count as withheld. Any thread may read.
class ReadModel {
 public:
  explicit ReadModel(const std::filesystem::path& database);

  const Catalog& catalog() const { return catalog_; }

  // Makes the pairs of these images count as yet to be verified, as when their photos have changed.
  void HideGeometryOf(const std::set<ImageId>& images);

  // Returns the id of the image with this name, and throws if there is none.
  ImageId IdOf(const std::string& name) const;

  std::vector<Keypoint> KeypointsOf(ImageId id) const;
  Features FeaturesOf(ImageId id) const;
  std::optional<GpsFix> GpsOf(ImageId id) const;
  PosePrior PosePriorOf(ImageId id) const;

  // Returns a pair's raw matches. This and the next two run from `from` to `to`, and throw if they
  // refer to keypoints that are not there.
  Matches MatchesOf(ImageId from, ImageId to) const;

  // Returns the geometry that a mapper gets, which is empty for a rejected or withheld pair.
  TwoViewGeometry PublishedGeometryOf(ImageId from, ImageId to) const;

  // Returns the geometry with all its verified inliers, even if the view graph rejects it. It is
  // empty if the geometry is out of date, and so withheld from mappers.
  TwoViewGeometry VerifiedGeometryOf(ImageId from, ImageId to) const;

  // Returns only the inliers of an accepted pair's VerifiedGeometryOf(), and is quicker.
  Matches VerifiedInliersOf(ImageId from, ImageId to) const;

  // Returns the relative pose, in the stored order, of each pair that Tiepoint has verified.
  std::map<ImagePair, RelativePose> VerifiedPoses() const;

  // Returns the rigs and frames, of which a layout before COLMAP 3.12's has none.
  RigsAndFrames Rigs() const;

  // These three return what the functions of database/model.h read.
  StoredModel ModelWithoutPoints() const;
  std::optional<StoredModel> ModelMadeFrom(Hash inputs) const;
  std::map<Hash, ModelFileHashes> WrittenModelFiles() const;

  // Returns the kind of every pair that has published inliers.
  std::map<ImagePair, PairKind> PublishedKinds() const;

  OptionValues StoredOptions() const;
  std::set<std::string> ListedPhotos() const;
  std::map<RecipeId, Recipe> StoredRecipes() const;

  // Returns the folder that is given, which must exist, or else the stored one, which may be empty.
  std::filesystem::path PhotoFolder(const std::optional<std::filesystem::path>& given = {}) const;

  // Returns the files that the last job could not read, each with the cause.
  SkippedNamesAndCauses SkippedFiles() const;

  // Returns each stage's seconds in all jobs together.
  std::vector<std::pair<std::string, double>> StageSeconds() const;

  // Returns the database's path as the user gave it.
  const std::string& name() const { return db_.name(); }

  // Throws an Error that names the database and the cause.
  [[noreturn]] void Fail(std::string_view cause) const { db_.Fail(cause); }

 private:
  // Returns `query(connection)`, with the connection to itself.
  template <class Query>
  auto Read(const Query& query) const;

  // Returns PairRecord::InlierCount() of a pair, which need not be planned.
  std::optional<int> InlierCountOf(ImageId from, ImageId to) const;

  mutable std::mutex db_mutex_;
  mutable Connection db_;
  Catalog catalog_;
  std::unordered_map<std::string_view, ImageId> ids_by_name_;
};

}  // namespace tiepoint
