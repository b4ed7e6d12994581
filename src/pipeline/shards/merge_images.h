#pragma once

#include <map>

#include "pipeline/images/extract_stage.h"
#include "pipeline/shards/shard_set.h"

namespace tiepoint {

// The images in the shards of `extract`, which take the place of the find and extract stages.
class ShardImages {
 public:
  // Lists the images. Their photos take the `masks` that `database` uses. Throws if a shard is
  // damaged.
  ShardImages(const ShardSet& shards, const std::filesystem::path& masks,
              const std::filesystem::path& database);

  const std::filesystem::path& photo_folder() const { return photo_folder_; }
  const std::vector<PhotoSource>& photos() const { return photos_; }

  // Returns the files that the shards could not read.
  const std::vector<SkippedFile>& skipped() const { return skipped_; }

  // Copies the features of the photos in `inputs.tasks` to the store.
  ExtractStageResult CopyFeatures(const ExtractStageInputs& inputs, Store& store, Runtime& runtime);

 private:
  struct ShardImage {
    std::size_t shard_index;
    ImageId id_in_shard;
    ImageOrigin origin;
    // This tells whether its features were found as those of a spherical photo.
    bool is_spherical;
  };

  // Returns a connection to a shard, and closes the one before it. A shard's images are neighbours
  // by name, so one file at a time is enough.
  Connection& Open(std::size_t shard_index);
  void ListImagesOf(std::size_t shard_index);
  NewImageFeatures FeaturesOf(const ShardImage& image);

  const std::vector<std::filesystem::path>& paths_;
  std::optional<Connection> open_shard_;
  std::size_t open_shard_index_ = 0;
  std::filesystem::path photo_folder_;
  std::map<std::string, ShardImage> images_by_name_;
  std::vector<PhotoSource> photos_;
  std::vector<SkippedFile> skipped_;
};

}  // namespace tiepoint
