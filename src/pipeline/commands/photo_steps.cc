#include "pipeline/commands/photo_steps.h"

#include <algorithm>

#include "base/fail.h"
#include "base/file.h"
#include "base/frames_source.h"
#include "pipeline/commands/camera_steps.h"
#include "pipeline/commands/stage_inputs.h"
#include "pipeline/images/clip_finder.h"
#include "pipeline/images/pinned_cameras.h"
#include "pipeline/images/video_stage.h"
#include "pipeline/pairs/publish_stage.h"
#include "pipeline/request/resolve_options.h"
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

PhotoFolderListing FindPhotosAndMasks(Job& job, const PhotoLocation& folder,
                                      const PhotoFolderScan* scan,
                                      const NamePredicate& is_in_scene = {}) {
  const JobRequest& request = job.request;
  const bool sets_masks = GivenAndResetOptionValues(request).contains("masks");
  PhotoFolderListing sources = FindPhotos({.folder = folder,
                                           .options = job.settings.photos,
                                           .ignores_mask_path_overrides = sets_masks,
                                           .new_image_list = request.lists.image_list,
                                           .is_in_scene = is_in_scene,
                                           .scan = scan},
                                          job.store, job.progress);
  if (request.lists.image_list)
    job.store.DeferUntilNextChange([&] { job.store.PutListedPhotos(sources.listed_names); });
  job.done.passed_links = sources.passed_links;
  LimitIntrinsicsToSelectedPhotos(job, folder.subfolder, sources.photos);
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
  const bool is_second_folder = comparison.shoot == ShootMatch::kAdditionalFolder;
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

VideoStageInputs VideoStageInputsOf(const Job& job, const fs::path& clip_or_folder) {
  const JobRequest& request = job.request;
  return {.clip_or_folder = clip_or_folder,
          .frames_folder = job.settings.frames.empty() ? DefaultFramesFolderOf(request.database)
                                                       : job.settings.frames,
          .options = job.settings.video,
          .replaces_any_frame = request.force,
          .has_rig = !std::ranges::all_of(job.rig_file.cameras, &RigFileCamera::is_reference)};
}

// Treats the frames folder, or a subfolder of it, as the photos. The `unreadable` files are those
// of the given folder.
void ExtractFeaturesFromFrames(Job& job, const VideoStageInputs& video, const SceneOfClips& scene,
                               const std::string& subfolder = {},
                               const std::vector<SkippedFile>& unreadable = {}) {
  const PhotoLocation folder{job.request.photos, video.frames_folder, subfolder};
  PhotoFolderListing sources = FindPhotosAndMasks(
      job, folder, /*scan=*/nullptr, [&](const std::string& name) { return scene.Has(name); });
  for (const SkippedFile& file : unreadable) {
    if (file.name.starts_with(subfolder)) sources.unreadable.push_back(file);
  }
  const PhotoComparison comparison = ComparePhotosWithStoredImages(job, folder, sources.photos);
  AddRemovalCountsToJob(job, RemoveImagesOfDroppedFrames(video, scene, job.store));
  ExtractFeaturesAndHandleMissingPhotos(job, folder, sources, comparison);
}

void ExtractFeaturesFromVideo(Job& job) {
  if (job.request.shard) {
    Fail("{}: a video cannot be extracted in shards; extract it whole, and then shard `match`",
         job.request.photos.string());
  }
  const VideoStageInputs video = VideoStageInputsOf(job, job.request.photos);
  ExtractFeaturesFromFrames(job, video, WriteFramesOfClip(video, job.store, job.runtime));
}

bool IsSourceOfFrames(const PhotoLocation& folder, const fs::path& frames_folder) {
  return IsSameFile(folder.root, SourceFolderOfFrames(frames_folder));
}

// Returns why the job cannot use the clips of its folder, or an empty string if it can.
std::string_view WhyClipsArePassedOver(const Job& job, const PhotoLocation& folder,
                                       const fs::path& frames_folder, const PhotoFolderScan& scan) {
  const PhotoSelectionOptions& photos = job.settings.photos;
  const bool has_list =
      !photos.image_list.empty() || !photos.listed_names.empty() || job.request.lists.image_list;
  if (!job.settings.video.uses_clips_in_folder) return "--no-clips is set";
  if (job.request.stand_in.adds_photos) return "only `tiepoint` itself reads video";
  if (job.request.shard) return "a video cannot be extracted in shards";
  if (has_list && !scan.photos.empty()) return "an image list selects the photos";
  if (!folder.subfolder.empty() && !IsSourceOfFrames(folder, frames_folder))
    return "only a part of the photo folder was given";
  if (IsSameFile(folder.root, frames_folder)) return "their frames need another folder than theirs";
  return {};
}

// Makes one scene of the folder's clips and photos. Returns false, having changed nothing, if it
// has no clip to use.
bool ExtractFeaturesFromFolderOfClips(Job& job, const PhotoLocation& folder,
                                      const VideoStageInputs& video, PhotoFolderScan scan) {
  const fs::path& source = video.clip_or_folder;
  const std::vector<std::string> clips = ClipsOtherThanLivePhotos(source, scan, job.progress);
  if (clips.empty()) return false;
  const std::string_view cause = WhyClipsArePassedOver(job, folder, video.frames_folder, scan);
  if (!cause.empty()) {
    job.progress.Notice(fmt::format("ignored {} video(s), such as {}, since {}", clips.size(),
                                    clips.front(), cause));
    return false;
  }
  const SceneOfClips scene = WriteFramesOfFolder(video, scan, clips, job.store, job.runtime);
  // Among photos a video may be a stray one, which is no cause for a script to stop.
  for (const SkippedFile& clip : scene.unreadable_clips) {
    if (!scan.photos.empty()) {
      job.progress.Warning(fmt::format("ignored {}: {}", clip.name, clip.cause));
    } else if (scene.track_folders.empty()) {
      Fail("{}: {}", (source / clip.name).string(), clip.cause);
    } else {
      scan.unreadable.push_back(clip);
    }
  }
  if (scene.track_folders.empty()) return false;
  ExtractFeaturesFromFrames(job, video, scene, folder.subfolder, scan.unreadable);
  job.done.other_files = scan.other_files - scene.clips_of_folder;
  job.done.passed_links = scan.passed_links;
  return true;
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
  VideoStageInputs video = VideoStageInputsOf(job, folder.as_given);
  // The frames are always those of the whole folder, since all its clips share one limit.
  if (IsSourceOfFrames(folder, video.frames_folder)) video.clip_or_folder = folder.root;
  const PhotoFolderScan scan =
      ScanPhotoFolder(video.clip_or_folder, job.settings.photos.masks, job.store.name());
  if (!scan.clips.empty() && ExtractFeaturesFromFolderOfClips(job, folder, video, scan)) return;
  PhotoFolderListing sources =
      FindPhotosAndMasks(job, folder, video.clip_or_folder == folder.root ? &scan : nullptr);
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
  const auto read_photo_folder = [&] { return job.store.PhotoFolder(); };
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
  AssignCamerasAndRigs(job);
}

}  // namespace tiepoint
