#include <fmt/format.h>

#include <set>

#include "base/fail.h"
#include "base/text.h"
#include "database/job_log.h"
#include "database/positions.h"
#include "pipeline/images/image_store.h"
#include "pipeline/images/mask_finder.h"
#include "pipeline/images/photo_stages.h"
#include "pipeline/options/stored_options.h"
#include "pipeline/shards/merge.h"

namespace tiepoint {
namespace {

struct ShardImage {
  std::size_t shard;
  ImageId id;
  ImageOrigin origin;
};

class ImageMerge {
 public:
  ImageMerge(Job& job, const ShardSet& shards) : job_(job), paths_(shards.paths()) {
    for (std::size_t shard = 0; shard < paths_.size(); ++shard) List(shard);
    std::ranges::sort(photos_, NaturalLess, &PhotoSource::name);
    PhotoSources sources;
    sources.photos = std::move(photos_);
    AttachMasks(job.settings.masks, job.request.database, {}, sources);
    photos_ = std::move(sources.photos);
  }

  void Run() {
    const std::vector<PhotoTask> tasks = ComparePhotos(job_, photos_).tasks;
    StorePhotoFolder(job_);
    ImageStore store(job_);
    store.JoinForeignCameras(tasks);
    job_.progress.Begin("merge", tasks.size(), "images");
    for (const PhotoTask& task : tasks) {
      if (store.Store(task.source->name, task.id, FeaturesOf(images_.at(task.source->name))))
        ++job_.done.images_merged;
      job_.progress.Step();
    }
    SettlePhotos(job_, photos_, [](const std::string& /*name*/) { return true; });
  }

 private:
  // A shard's images are neighbours by name, so one file is open at a time.
  Connection& Open(std::size_t shard) {
    if (open_ && open_shard_ == shard) return *open_;
    open_shard_ = shard;
    return open_.emplace(OpenDatabase(paths_[shard], Access::kImmutable));
  }

  void List(std::size_t shard) {
    Connection& db = Open(shard);
    if (job_.photo_folder.empty()) job_.photo_folder = ReadPhotoFolder(db);
    std::set<std::string> skipped;
    for (const auto& [name, cause] : ReadSkipped(db)) {
      job_.done.skipped.push_back({name, cause});
      skipped.insert(name);
    }
    for (const auto& [id, image] : ReadImages(db)) {
      if (skipped.contains(image.name)) continue;
      if (!image.origin || !image.feature_type || image.HasForeignFeatures())
        db.Fail(fmt::format("the features of {} are damaged, or were changed by another program",
                            image.name));
      const ImageOrigin& origin = *image.origin;
      if (origin.reading_revision < kReadingRevision)
        db.Fail("an older Tiepoint made it; run this shard again");
      if (!images_.emplace(image.name, ShardImage{shard, id, origin}).second) continue;
      photos_.push_back({image.name,
                         job_.photo_folder / image.name,
                         {},
                         0,
                         origin.file_stamp,
                         PhotoContent{origin.content_hash, origin.mask_hash}});
    }
  }

  NewFeatures FeaturesOf(const ShardImage& image) {
    Connection& db = Open(image.shard);
    NewFeatures features{image.origin,
                         {},
                         ReadKeypoints(db, image.id),
                         std::make_shared<const Descriptors>(ReadDescriptors(db, image.id))};
    features.metadata.gps = ReadPosition(db, image.id);
    const Hash descriptors_hash =
        std::visit([](const auto& rows) { return HashOf(rows); }, *features.descriptors);
    if (HashOf(features.keypoints.values) != image.origin.keypoints_hash ||
        descriptors_hash != image.origin.descriptors_hash) {
      db.Fail(fmt::format("the features of image {} are damaged", image.id));
    }
    features.origin.recipe = job_.recipes.extraction;
    return features;
  }

  Job& job_;
  const std::vector<std::filesystem::path>& paths_;
  std::optional<Connection> open_;
  std::size_t open_shard_ = 0;
  std::map<std::string, ShardImage> images_;
  std::vector<PhotoSource> photos_;
};

}  // namespace

void AdoptOptions(const ShardSet& shards, Connection& db, Request& request) {
  const OptionValues stored = StoredValues(db);
  const OptionValues ours = ValuesOf(ParseSettings(stored));
  const auto adopt = [&](const std::string& name) {
    return std::ranges::count(request.reset, name) == 0 &&
           request.options.emplace(name, shards.options().at(name)).second;
  };
  for (const auto& [name, value] : shards.options()) {
    // To give a camera option asks for more than its value, so only those that differ are given.
    if (ours.at(name) == value || !adopt(name)) continue;
    if (name == "camera-model") adopt("camera-params");
    if (name == "camera-params") adopt("camera-size");
    if (request.force || !stored.contains(name) || NextImageId(db) == 1) continue;
    Fail(R"({}: it was made with --{} "{}", but {} has "{}"; --force redoes the database with it)",
         shards.paths().front().string(), name, value, request.database.string(), ours.at(name));
  }
}

void MergeImages(Job& job, const ShardSet& shards) { ImageMerge(job, shards).Run(); }

}  // namespace tiepoint
