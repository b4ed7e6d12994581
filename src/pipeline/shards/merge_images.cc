#include "pipeline/shards/merge_images.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "pipeline/images/mask_finder.h"
#include "pipeline/options/recipes.h"

namespace tiepoint {

ShardImages::ShardImages(const ShardSet& shards, const std::filesystem::path& masks,
                         const std::filesystem::path& database)
    : paths_(shards.paths()) {
  for (std::size_t index = 0; index < paths_.size(); ++index) ListImagesOf(index);
  std::ranges::sort(photos_, NaturalLess, &PhotoSource::name);
  PhotoFolderListing sources;
  sources.photos = std::move(photos_);
  AttachMasks(masks, database, {}, sources);
  photos_ = std::move(sources.photos);
}

ExtractStageResult ShardImages::CopyFeatures(const ExtractStageInputs& inputs, Store& store,
                                             Runtime& runtime) {
  ImageWriter writer(inputs.writer, store);
  writer.AllowSharingOfForeignCameras(inputs.tasks, inputs.photo_folder,
                                      runtime.memory().decoding_bytes);
  runtime.progress().Begin("merge", inputs.tasks.size(), "images");
  ExtractStageResult result;
  for (const PhotoExtractionTask& task : inputs.tasks) {
    const ShardImage& image = images_by_name_.at(task.source->name);
    NewImageFeatures features = FeaturesOf(image);
    features.origin.recipe = image.is_spherical ? inputs.spherical_recipe : inputs.recipe;
    if (writer.Write(task.source->name, task.id, std::move(features))) ++result.extracted_images;
    runtime.progress().Step();
  }
  result.skipped = writer.refused_photos();
  return result;
}

Connection& ShardImages::Open(std::size_t shard_index) {
  if (open_shard_ && open_shard_index_ == shard_index) return *open_shard_;
  open_shard_index_ = shard_index;
  return open_shard_.emplace(OpenDatabase(paths_[shard_index], DatabaseAccess::kImmutable));
}

void ShardImages::ListImagesOf(std::size_t shard_index) {
  Connection& db = Open(shard_index);
  if (photo_folder_.empty()) photo_folder_ = ReadPhotoFolder(db);
  std::set<std::string> skipped_names;
  for (const auto& [name, cause] : ReadSkippedFiles(db)) {
    skipped_.push_back({name, cause});
    skipped_names.insert(name);
  }
  std::set<RecipeId> spherical_recipes;
  for (const auto& [id, recipe] : ReadRecipes(db)) {
    if (IsSphericalExtractionRecipe(recipe)) spherical_recipes.insert(id);
  }
  for (const auto& [id, image] : ReadImages(db)) {
    if (skipped_names.contains(image.name)) continue;
    if (!image.origin || !image.feature_type || image.HasForeignFeatures()) {
      db.Fail(fmt::format("the features of {} are damaged, or were changed by another program",
                          image.name));
    }
    const ImageOrigin& origin = *image.origin;
    if (origin.decoder_revision < kPhotoDecoderRevision)
      db.Fail("an older Tiepoint made it; run this shard again");
    const ShardImage listed{shard_index, id, origin, spherical_recipes.contains(origin.recipe)};
    if (!images_by_name_.emplace(image.name, listed).second) continue;
    photos_.push_back({.name = image.name,
                       .photo = photo_folder_ / image.name,
                       .file_stamp = origin.file_stamp,
                       .content = PhotoFileHashes{origin.content_hash, origin.mask_hash}});
  }
}

NewImageFeatures ShardImages::FeaturesOf(const ShardImage& image) {
  Connection& db = Open(image.shard_index);
  NewImageFeatures features{
      .origin = image.origin,
      .metadata = {},
      .keypoints = ReadKeypoints(db, image.id_in_shard),
      .descriptors = std::make_shared<const Descriptors>(ReadDescriptors(db, image.id_in_shard))};
  features.metadata.gps = ReadPosition(db, image.id_in_shard);
  if (HashOf(features.keypoints.values) != image.origin.keypoints_hash ||
      HashOf(features.descriptors->bytes()) != image.origin.descriptors_hash) {
    db.Fail(fmt::format("the features of image {} are damaged", image.id_in_shard));
  }
  return features;
}

}  // namespace tiepoint
