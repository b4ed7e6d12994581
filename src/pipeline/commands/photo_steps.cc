#include "pipeline/commands/photo_steps.h"

#include <algorithm>

#include "base/fail.h"
#include "pipeline/commands/stage_inputs.h"
#include "pipeline/images/pinned_cameras.h"
#include "pipeline/images/video_stage.h"
#include "pipeline/pairs/publish_stage.h"
#include "pipeline/shards/merge_images.h"

namespace tiepoint {
namespace {

namespace fs = std::filesystem;

void AddSkippedFilesToJob(Job& job, const std::vector<SkippedFile>& files) {
  job.done.skipped.insert(job.done.skipped.end(), files.begin(), files.end());
}

void AddRemovalCountsToJob(Job& job, RemovalCounts removed) {
  job.done.images_pruned += removed.images;
  job.done.pairs_pruned += removed.pairs;
}

PhotoFolderListing FindPhotosAndMasks(Job& job, const PhotoLocation& folder) {
  const JobRequest& request = job.request;
  const bool sets_masks =
      request.options.contains("masks") || std::ranges::count(request.reset, "masks") > 0;
  PhotoFolderListing sources = FindPhotos({.folder = folder,
                                           .options = job.settings.photos,
                                           .ignores_mask_path_overrides = sets_masks,
                                           .new_image_list = request.lists.image_list},
                                          job.store, job.progress);
  if (request.lists.image_list)
    job.store.DeferUntilNextChange([&] { job.store.PutListedPhotos(sources.listed_names); });
  job.done.passed_links = sources.passed_links;
  if (!sets_masks) return sources;
  // The stand-in may be given other masks for each list of photos, and the other images keep
  // theirs.
  std::optional<fs::path> masks_of_others;
  if (request.stand_in.adds_photos) {
    const auto earlier = job.earlier_options.find("masks");
    masks_of_others = earlier != job.earlier_options.end() ? earlier->second : "";
  }
  StoreChangedMaskPaths(sources.photos, job.settings.photos.masks, masks_of_others, job.store);
  return sources;
}

PhotoComparison ComparePhotosWithStoredImages(Job& job, const PhotoLocation& folder,
                                              const std::vector<PhotoSource>& photos) {
  PhotoComparison comparison =
      ComparePhotos(PhotoChangeDetectionInputsOf(job, folder, photos), job.store, job.runtime);
  job.done.images_renamed = comparison.renamed_images;
  AddSkippedFilesToJob(job, comparison.skipped);
  return comparison;
}

// The stand-in's camera options are for the new photos. If there are none, they are for all that it
// was given.
void LimitCameraOptionsToNewPhotos(Job& job, const std::vector<PhotoSource>& photos) {
  const auto is_camera_option = [](const auto& option) {
    return OptionNamed(option.first).group == OptionGroup::kCameras;
  };
  const bool gives_options = !job.request.stand_in.existing_camera &&
                             std::ranges::any_of(job.request.options, is_camera_option);
  PinStoredImagesToTheirCameras(photos,
                                gives_options ? StoredPhotoCameraPolicy::kFollowCameraOptions
                                              : StoredPhotoCameraPolicy::kKeepTheirCameras,
                                job.store);
}

// Reports the skipped photos, and leaves out or prunes the images that have no usable photo.
void HandleUnusablePhotos(Job& job, const PhotoLocation& folder,
                          const std::vector<PhotoSource>& photos,
                          const NamePredicate& was_searched_for) {
  // This comes before pruning, so that an unmounted disk cannot empty a database.
  if (!ReportSkippedPhotos(photos, job.done.skipped, job.progress) && !job.request.shard)
    Fail("{}: it holds no readable photo that can be used", folder.root.string());
  MissingPhotoStageResult missing = HandleMissingPhotos({.photo_folder = folder.root,
                                                         .photos = photos,
                                                         .skipped = job.done.skipped,
                                                         .was_searched_for = was_searched_for,
                                                         .pruning = ImagePruningPolicyOf(job)},
                                                        job.store, job.progress);
  AddRemovalCountsToJob(job, missing.removed);
  job.done.images_with_missing_photos = std::move(missing.left_out);
}

// Extracts the features that the comparison calls for, and then deals with the photos that are
// gone.
void ExtractFeaturesAndHandleMissingPhotos(Job& job, const PhotoLocation& folder,
                                           const PhotoFolderListing& sources,
                                           const PhotoComparison& comparison) {
  const bool adds_photos = job.request.stand_in.adds_photos;
  const bool is_second_folder = comparison.collection == PhotoCollectionMatch::kAdditionalFolder;
  if (adds_photos) LimitCameraOptionsToNewPhotos(job, sources.photos);
  if (!is_second_folder)
    job.store.DeferUntilNextChange([&] { job.store.PutPhotoFolder(folder.root); });
  const ExtractStageResult extracted =
      ExtractFeatures(ExtractStageInputsOf(job, folder, comparison.tasks), job.store, job.runtime);
  job.done.images_extracted = extracted.extracted_images;
  AddSkippedFilesToJob(job, sources.unreadable);
  AddSkippedFilesToJob(job, extracted.skipped);
  const bool only_adds =
      is_second_folder || (adds_photos && !job.settings.photos.image_list.empty());
  HandleUnusablePhotos(job, folder, sources.photos, [&](const std::string& name) {
    return !only_adds && name.starts_with(folder.subfolder);
  });
}

void ExtractFeaturesFromVideo(Job& job) {
  const JobRequest& request = job.request;
  if (request.shard) {
    Fail("{}: a video cannot be extracted in shards; extract it whole, and then shard `match`",
         request.photos.string());
  }
  VideoStageInputs video{.clip = request.photos,
                         .frames_folder = job.settings.frames,
                         .options = job.settings.video,
                         .replaces_any_frame = request.force};
  if (video.frames_folder.empty())
    video.frames_folder = fs::path(request.database).replace_extension(".frames");
  const FrameExtractionSummary frames = WriteChosenFrames(video, job.store, job.runtime);
  const PhotoLocation folder{.as_given = request.photos, .root = video.frames_folder};
  const PhotoFolderListing sources = FindPhotosAndMasks(job, folder);
  const PhotoComparison comparison = ComparePhotosWithStoredImages(job, folder, sources.photos);
  AddRemovalCountsToJob(job, RemoveImagesOfDroppedFrames(video, frames, job.store));
  ExtractFeaturesAndHandleMissingPhotos(job, folder, sources, comparison);
}

// Keeps the shard's share of the photos, and returns the record of the shard when it is finished.
ShardRecord KeepPhotosOfShard(PhotoFolderListing& sources, Shard shard) {
  Hash all_photos = 0;
  for (const PhotoSource& source : sources.photos)
    all_photos = HashOf(all_photos, source.name, source.size_bytes);
  KeepItemsOfShard(sources.photos, shard);
  KeepItemsOfShard(sources.unreadable, shard);
  return {.stage = std::string(kExtractStageName),
          .index = shard.index,
          .count = shard.count,
          .work_hash = all_photos,
          .finished = true};
}

void ExtractFeaturesFromFolder(Job& job) {
  const PhotoLocation folder = LocatePhotoFolder(job.request.photos, job.store, job.progress);
  PhotoFolderListing sources = FindPhotosAndMasks(job, folder);
  job.done.other_files = sources.other_files;
  std::optional<ShardRecord> finished_shard;
  if (job.request.shard) finished_shard = KeepPhotosOfShard(sources, *job.request.shard);
  ExtractFeaturesAndHandleMissingPhotos(job, folder, sources,
                                        ComparePhotosWithStoredImages(job, folder, sources.photos));
  if (finished_shard) job.store.PutShardRecord(*finished_shard);
}

// A shard leaves the poses to `merge`, since it may hold none of their photos.
void UpdateKnownPoses(Job& job) {
  if (job.request.shard) return;
  const auto read_photo_folder = [&] { return job.store.Read(&ReadPhotoFolder); };
  job.store.PutKnownPoses(
      job.known_poses.Resolve(job.store.catalog(), read_photo_folder, job.progress));
}

}  // namespace

void ExtractPhotos(Job& job) {
  std::error_code missing;
  if (fs::is_regular_file(job.request.photos, missing)) {
    ExtractFeaturesFromVideo(job);
  } else {
    ExtractFeaturesFromFolder(job);
  }
}

void MergeImageShards(Job& job, const ShardSet& shards) {
  ShardImages images(shards, job.settings.photos.masks, job.request.database);
  const PhotoLocation folder{.as_given = images.photo_folder(), .root = images.photo_folder()};
  const PhotoComparison comparison = ComparePhotosWithStoredImages(job, folder, images.photos());
  job.store.DeferUntilNextChange([&] { job.store.PutPhotoFolder(folder.root); });
  const ExtractStageResult copied = images.CopyFeatures(
      ExtractStageInputsOf(job, folder, comparison.tasks), job.store, job.runtime);
  job.done.images_merged = copied.extracted_images;
  AddSkippedFilesToJob(job, images.skipped());
  AddSkippedFilesToJob(job, copied.skipped);
  HandleUnusablePhotos(job, folder, images.photos(),
                       [](const std::string& /*name*/) { return true; });
}

void PrepareImagesForPairing(Job& job) {
  // A device that was named but is missing is an error, even if there is no work for it.
  if (!job.request.devices.empty()) job.runtime.Devices();
  if (job.request.prune) job.store.RemoveRowsOfDeletedImages();
  UnpublishPairsOfLeftOutImages(job.store);
  job.store.IgnoreLeftOutPairs();
  job.RunAndCommitOnError([&] { UpdateKnownPoses(job); });
  job.RunAndCommitOnError(
      [&] { UpdateUserPairLists(job.user_pair_lists, job.store, job.progress); });
  AssignCameras(CameraAssignmentInputsOf(job), job.store, job.progress);
}

}  // namespace tiepoint
