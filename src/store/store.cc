// The store's queue, and its changes to the options, the photo folder, shards, and the rounds of
// pairing.

#include "store/store.h"

#include "database/repairs.h"

namespace tiepoint {
namespace {

Connection WithMissingFramesAndPriorsAdded(Connection db) {
  AddMissingColmapFramesAndPriors(db);
  return db;
}

}  // namespace

Store::Store(Connection db, StageTimeline& timeline, StoreMemoryLimits memory,
             const std::stop_token& stop, std::optional<Connection> input)
    : name_(input ? input->name() : db.name()),
      catalog_(ReadCatalog(input ? *input : db)),
      timeline_(timeline),
      writer_(WithMissingFramesAndPriorsAdded(std::move(db)), timeline, memory.write_queue_bytes),
      reader_(writer_, std::move(input)),
      features_(catalog_, reader_, memory.keypoint_cache_bytes, memory.descriptor_cache_bytes),
      recent_inliers_(memory.recent_inlier_bytes),
      features_hashes_(catalog_, [this](ImageId id) { return features_.KeypointsOf(id)->hash; }),
      on_stop_(stop, [this] { writer_.Interrupt(); }) {}

void Store::DeferUntilNextChange(const std::function<void()>& make_changes) {
  is_deferring_changes_ = true;
  make_changes();
  is_deferring_changes_ = false;
}

void Store::Write(DatabaseWriter::Task task, std::size_t bytes, const char* stage) {
  ++unwritten_changes_beyond_pairs_;
  Enqueue(
      [this, task = std::move(task)](Connection& db) {
        task(db);
        --unwritten_changes_beyond_pairs_;
      },
      bytes, stage);
}

void Store::Enqueue(DatabaseWriter::Task task, std::size_t bytes, const char* stage) {
  if (is_deferring_changes_) {
    writer_.DeferUntilNextPost(std::move(task));
  } else {
    writer_.Post(std::move(task), bytes, stage);
  }
}

void Store::PutPairingRound(int number, const PairingRound& round) {
  if (number == 0) catalog_.first_pairing_round = round.pairs;
  Enqueue([number, round](Connection& db) { WritePairingRound(db, number, round); });
}

void Store::RemovePairingRounds() {
  catalog_.first_pairing_round.reset();
  Write([](Connection& db) { DeletePairingRoundsFrom(db, 0); });
}

void Store::PutCodebook(const StoredCodebook& codebook) {
  Write([codebook](Connection& db) { WriteCodebook(db, codebook); });
}

void Store::PutImageSignature(ImageId id, Hash inputs, Blob bits) {
  Write([id, inputs, copy = std::vector(bits.begin(), bits.end())](
            Connection& db) { WriteImageSignature(db, id, inputs, copy); },
        bits.size());
}

void Store::PutOptions(const OptionValues& options) {
  Write([options](Connection& db) { WriteOptions(db, options); });
}

void Store::PutPhotoFolder(const std::filesystem::path& folder) {
  Write([absolute = std::filesystem::weakly_canonical(std::filesystem::absolute(folder))](
            Connection& db) { WritePhotoFolder(db, absolute); });
}

void Store::PutSkippedFiles(const SkippedNamesAndCauses& skipped) {
  Write([skipped](Connection& db) { WriteSkippedFiles(db, skipped); });
}

void Store::MarkImagesAsOlderThanPairList() {
  Write([id = catalog_.next_image_id](Connection& db) {
    WriteFirstImageIdAddedAfterPairList(db, id);
  });
}

void Store::PutViewGraphDigest(Hash digest) {
  catalog_.view_graph_digest = digest;
  Write([digest](Connection& db) { WriteViewGraphDigest(db, digest); });
}

void Store::PutPublishDigest(Hash digest) {
  catalog_.publish_digest = digest;
  Write([digest](Connection& db) { WritePublishDigest(db, digest); });
}

void Store::PutShardRecord(const ShardRecord& shard) {
  Write([shard](Connection& db) { WriteShardRecord(db, shard); });
}

std::set<ImagePair> Store::ResumeShard(const ShardRecord& shard, std::span<const ImagePair> pairs) {
  return writer_.Call([&](Connection& db) {
    if (ReadShardRecord(db).value_or(ShardRecord()).work_hash != shard.work_hash) {
      for (const auto& [pair, record] : ReadPairs(db)) DeletePair(db, pair);
    }
    WriteShardRecord(db, shard);
    std::set<ImagePair> remaining(pairs.begin(), pairs.end());
    for (const auto& [pair, record] : ReadPairs(db)) {
      if (record.geometry_provenance) remaining.erase(pair);
    }
    for (const ImagePair pair : remaining) AddPairToPlan(db, pair);
    return remaining;
  });
}

// The times are read when the task runs, so that they include the writes before it.
void Store::AddStageTimes() {
  Write([&timeline = timeline_](Connection& db) {
    for (const StageTime& stage : timeline.Stages())
      AddStageSeconds(db, stage.name, stage.Seconds());
  });
}

}  // namespace tiepoint
