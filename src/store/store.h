#pragma once

#include <atomic>
#include <set>
#include <stop_token>

#include "base/rigs.h"
#include "database/job_log.h"
#include "database/pair_geometry.h"
#include "database/plan.h"
#include "database/positions.h"
#include "database/shard.h"
#include "store/feature_cache.h"
#include "store/recent_inliers.h"

namespace tiepoint {

// How much memory a store may fill, in bytes.
struct StoreMemoryLimits {
  std::size_t write_queue_bytes = std::size_t{1} << 20;
  std::size_t keypoint_cache_bytes = std::size_t{1} << 24;
  std::size_t descriptor_cache_bytes = std::size_t{1} << 26;
  std::size_t recent_inlier_bytes = std::size_t{1} << 20;
};

// An image's new record and features, with what they replace.
struct ImageFeaturesUpdate {
  ImageRecord record;
  KeypointBlob keypoints;
  std::shared_ptr<const Descriptors> descriptors;
  PositionUpdate position = {};
  // These pairs lose their results, which would refer to the old features.
  std::vector<ImagePair> stale_pairs = {};
};

// An image's position, in each of the two kinds of frame that a database can have it in.
struct StoredPosition {
  std::optional<GpsFix> gps;
  // Only another program stores a Cartesian position.
  std::optional<std::array<double, 3>> cartesian;
};

// A pair's raw matches, with no provenance if another program made them.
struct RawMatches {
  Matches matches;
  std::optional<Provenance> provenance;
};

// The only way in which a job reads and changes its database; no stage gets a connection. Each
// change updates the catalog at once and queues the same change for the file, where it is stored
// whole or not at all.
//
// One thread at a time may make changes, except that several may store the results of different
// pairs that are already planned. Any thread may read.
class Store {
 public:
  // Takes over a connection that is open for writing. A request to `stop` commits what can be
  // written in a moment, after which every call throws Interrupted. If `input` is given, the
  // catalog and all reads come from that database, and only the changes go to `db`.
  Store(Connection db, StageTimeline& timeline, StoreMemoryLimits memory = {},
        const std::stop_token& stop = {}, std::optional<Connection> input = {});

  // Commits all changes and closes the file. Without this, the last transaction is rolled back.
  void Commit() { writer_.Finish(); }

  // Starts to commit the changes so far. A stage calls this before it computes for a while.
  void CommitInBackground() { writer_.CommitInBackground(); }

  // Calls `make_changes`, and holds its changes back until they can be stored in one transaction
  // with the next change. If the job fails before that, the file never sees them.
  void DeferUntilNextChange(const std::function<void()>& make_changes);

  // Reading.

  // Returns the path of the database that the catalog describes, for messages.
  const std::string& name() const { return name_; }
  const Catalog& catalog() const { return catalog_; }
  FeatureCache& features() { return features_; }

  // Returns the hash that stands for an image's features in the provenance of its pairs. It is for
  // one thread, once the job has stored all of its new features.
  Hash FeaturesHashOf(ImageId id) { return features_hashes_.Of(id); }

  // Orders a pair's images by those hashes, and has the same limits.
  ContentOrderedPair OrderByContent(ImagePair pair) {
    return features_hashes_.OrderByContent(pair);
  }

  // These two read an image's features past the cache, so they serve while extraction goes on.
  Features FeaturesOf(ImageId id);
  std::vector<Keypoint> KeypointsOf(ImageId id);

  // Returns what the database has of each of these images' positions.
  std::vector<StoredPosition> PositionsOf(std::span<const ImageId> ids);

  // Tells whether the image has another position prior than the one that Tiepoint wrote for tags
  // with this hash of their position and these standard deviations.
  bool HasForeignPosition(ImageId id, Hash own_position,
                          const std::optional<std::array<double, 3>>& own_std_m);

  RigsAndFrames Rigs();

  // These three return a pair's results as they run from `from` to `to`, and throw if they refer to
  // keypoints that are not there.
  Matches MatchesOf(ImageId from, ImageId to);
  TwoViewGeometry VerifiedGeometryOf(ImageId from, ImageId to);
  PairGeometryResults GeometryResultsOf(ImageId from, ImageId to);

  // Does what MatchesOf() does without that check, for a caller that only compares the matches.
  Matches UncheckedMatchesOf(ImageId from, ImageId to);

  // Returns all verified inliers of each pair, in the stored order. `pairs` should be sorted, as
  // the file is.
  std::vector<Matches> VerifiedInliersOf(std::span<const ImagePair> pairs);

  // Takes back a pair's inliers, which VerifiedInliersOf() returned and which now run from `from`
  // to `to`. If there is room, the next call need not read them again.
  void KeepVerifiedInliers(ImageId from, ImageId to, Matches inliers);

  // Returns the relative pose, in the stored order, of each pair that Tiepoint has verified.
  std::map<ImagePair, RelativePose> VerifiedPoses();

  // Returns the verified pairs whose geometry does not belong to their features and cameras.
  std::set<ImagePair> PairsWithStaleGeometry();

  // Returns the stored photo folder, which may be empty.
  std::filesystem::path PhotoFolder();

  // Returns the files that the last extraction could not use, each with the cause.
  SkippedNamesAndCauses SkippedFiles();

  // Returns the lowest id that an image can have if it came after the last pair list or import.
  ImageId FirstImageIdAddedAfterPairList();

  // These four return what earlier jobs stored. They do not wait for this job's queued changes, so
  // a stage must call them before it replaces what they read.
  std::optional<Hash> EarlierBackgroundsDigest();
  std::optional<PairingRound> EarlierPairingRound(int number);
  std::optional<StoredCodebook> EarlierCodebook();
  void ForEachEarlierImageSignature(const std::function<void(ImageId, Hash, Blob)>& visit);

  // Cameras and images.

  CameraId AddCamera(const CameraRecord& record);
  void PutCamera(CameraId id, const CameraRecord& record);

  // Changes only which photos may join the camera, so that an edited camera stays foreign.
  void SetCameraSharingKey(CameraId id, const std::string& sharing_key);
  void RemoveCamera(CameraId id);

  // Replaces all of an image's record but its name, and may replace its position prior.
  void PutImage(ImageId id, const ImageRecord& record, const PositionUpdate& position = {});

  // Gives an image new features, or adds an image if `id` is empty. Returns the image's id.
  ImageId PutFeatures(std::optional<ImageId> id, ImageFeaturesUpdate change);

  // Renames images, which may exchange names.
  void RenameImages(const std::map<ImageId, std::string>& names);

  // Removes images with all that belongs to them, and returns how many pairs went with them.
  std::size_t RemoveImages(std::span<const ImageId> ids);

  // Replaces the rigs that Tiepoint made from a rig file, and their frames.
  void PutOwnRigs(std::vector<ConfiguredRig> rigs);

  // Puts images into one frame of a rig that has their cameras.
  void PutFrame(RigFrame frame);

  // Gives each camera of a foreign rig, which has this id, a rig of its own.
  void DissolveForeignRig(std::int64_t id, const Rig& rig);

  // Replaces all known poses.
  void PutKnownPoses(KnownPosesByImage poses);

  // Replaces all still backgrounds, and stores the digest of what they were made from.
  void PutBackgrounds(BackgroundsByImage backgrounds, Hash digest);

  // Removes the rows that another program left behind when it deleted images.
  void RemoveRowsOfDeletedImages();

  // Pairs.

  // Adds pairs to the plan, and returns how many of them were new.
  std::size_t PlanPairs(std::span<const ImagePair> pairs);
  void RemovePairs(std::vector<ImagePair> pairs);

  // Takes the pairs of the images that are left out from the catalog. The file keeps them.
  void IgnoreLeftOutPairs() { catalog_.EraseLeftOutPairs(); }

  // Stores raw matches that run from `from` to `to`, in the place of all the pair's results.
  void PutMatches(ImageId from, ImageId to, RawMatches matches);

  // Stores a pair's geometry, which runs from `from` to `to`, with its raw matches if those are
  // new. It takes the place of what was published, and a verified pair then awaits publishing.
  void PutGeometry(ImageId from, ImageId to, PairGeometryResults results,
                   std::optional<RawMatches> new_matches = {});

  // Records the verdict on a verified pair. The publish stage acts on it.
  void SetVerdict(ImagePair pair, PairVerdict verdict);

  // Replaces the lists of excluded and kept pairs. This changes no verdict.
  void PutUserPairLists(UserPairLists lists);

  // Copies a pair's verified geometry to COLMAP's table. Returns false if it is there already.
  bool PublishAllInliers(ImagePair pair);

  // Does the same with only some of the verified inliers, which run from `from` to `to`.
  bool PublishSelectedInliers(ImageId from, ImageId to, Matches inliers);

  // Leaves a verified pair with no inliers in COLMAP's table. Its verified geometry stays.
  void Unpublish(ImagePair pair);

  // The plan.

  // Stores the round with this number, counting from 0, and removes the rounds after it.
  void PutPairingRound(int number, const PairingRound& round);
  void RemovePairingRounds();
  void PutCodebook(const StoredCodebook& codebook);

  // Stores an image's signature, with the hash of the codebook and features that it was made from.
  void PutImageSignature(ImageId id, Hash inputs, Blob bits);

  // What concerns the whole database.

  void PutOptions(const OptionValues& options);
  void PutPhotoFolder(const std::filesystem::path& folder);
  void PutListedPhotos(std::set<std::string> names);
  void PutSkippedFiles(const SkippedNamesAndCauses& skipped);

  // Records that all the images stored so far came before the last pair list or import.
  void MarkImagesAsOlderThanPairList();

  // Stores the digest of the pairs as the view-graph check has left them.
  void PutViewGraphDigest(Hash digest);
  // Stores the digest of the pairs as the publish stage has left them.
  void PutPublishDigest(Hash digest);
  void PutShardRecord(const ShardRecord& shard);

  // Makes the written file the shard that is to verify `pairs`, and returns those that it has yet
  // to verify. Its earlier results stay only if they were for the same work.
  std::set<ImagePair> ResumeShard(const ShardRecord& shard, std::span<const ImagePair> pairs);

  // Adds the time of each stage of the timeline to the database's totals.
  void AddStageTimes();

 private:
  // Tests compare the catalog with the file through this.
  friend struct StoreTestPeer;

  // Returns `query(connection)`, which sees every change that was made before this call.
  template <class Query>
  auto Read(const Query& query) {
    return reader_.Read(query);
  }

  // Returns `query(connection)` ahead of the queued writes. It is for rows that none of those
  // touch.
  template <class Query>
  auto ReadAheadOfQueuedWrites(const Query& query) {
    return reader_.ReadAheadOfQueuedWrites(query);
  }

  // Returns `query(connection)`, which sees every earlier change but those to pairs. A large job
  // has seconds' worth of those queued, and this waits for them only if another change is queued
  // too.
  template <class Query>
  auto ReadAllButPairs(const Query& query) {
    return unwritten_changes_beyond_pairs_ == 0 ? ReadAheadOfQueuedWrites(query) : Read(query);
  }

  // Queues a change for the file. See DatabaseWriter::Post().
  void Write(DatabaseWriter::Task task, std::size_t bytes = 0, const char* stage = nullptr);

  // Does the same without holding up ReadAllButPairs(), for a change to only pairs or the plan.
  void Enqueue(DatabaseWriter::Task task, std::size_t bytes = 0, const char* stage = nullptr);

  // Updates the catalog for new raw matches, and returns the task that stores them.
  DatabaseWriter::Task CatalogMatchesAndMakeWriteTask(ImageId from, ImageId to, RawMatches matches);

  std::string name_;
  Catalog catalog_;
  StageTimeline& timeline_;
  // The writing thread counts this down, and so it must outlive that.
  std::atomic<std::size_t> unwritten_changes_beyond_pairs_ = 0;
  DatabaseWriter writer_;
  DatabaseReader reader_;
  FeatureCache features_;
  RecentInliers recent_inliers_;
  FeaturesHashes features_hashes_;
  bool is_deferring_changes_ = false;
  std::stop_callback<std::function<void()>> on_stop_;
};

}  // namespace tiepoint
