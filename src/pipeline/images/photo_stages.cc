#include "pipeline/images/photo_stages.h"

#include <algorithm>
#include <set>

#include "base/fail.h"
#include "base/text.h"
#include "database/job_log.h"
#include "database/shard.h"
#include "pipeline/images/extract_stage.h"
#include "pipeline/images/pinned_cameras.h"

namespace tiepoint {
namespace {

namespace fs = std::filesystem;

VideoFrames TakeFramesOfVideo(Job& job) {
  const Request& request = job.request;
  if (request.shard) {
    Fail("{}: a video cannot be extracted in shards; extract it whole, and then shard `match`",
         request.photos.string());
  }
  job.photo_folder = job.settings.frames.empty()
                         ? fs::path(request.database).replace_extension(".frames")
                         : job.settings.frames;
  const bool owns_folder = IsSameFile(job.reader.Call(&ReadPhotoFolder), job.photo_folder);
  const FrameRights rights = request.force ? FrameRights::kReplaceAny
                             : owns_folder ? FrameRights::kRemoveReproducible
                                           : FrameRights::kOnlyAdd;
  const VideoFrames frames = job.timeline.Time("video", [&] {
    return WriteFrames(request.photos, job.photo_folder, job.settings.video, rights, job.threads,
                       job.progress, request.stop);
  });
  job.progress.Notice(fmt::format("{} of the video's {} frames are in {}, the mapper's image path",
                                  frames.chosen, frames.in_clip, job.photo_folder.string()));
  return frames;
}

// Prunes the images of the frames that the clip still has, but that are no longer chosen.
void PruneDroppedFrames(Job& job, const VideoFrames& frames) {
  // After a run on another folder, images of these names may be that folder's photos.
  if (!IsSameFile(job.reader.Call(&ReadPhotoFolder), job.photo_folder)) return;
  PruneOwnImages(job, [&](const std::string& name) {
    const std::optional<std::size_t> number = FrameNumberOf(name);
    return number && (job.request.force || (frames.is_whole && *number < frames.in_clip)) &&
           !fs::exists(job.photo_folder / name);
  });
}

// Sets the job's photo folder. If the one given lies within the stored one, which still holds
// stored photos, it is only a part of that: this then returns its name there, with a last slash.
std::string ChooseFolder(Job& job) {
  job.photo_folder = job.request.photos;
  const fs::path stored = job.reader.Call(&ReadPhotoFolder);
  std::error_code unusable;
  if (stored.empty() || !fs::is_directory(job.photo_folder, unusable)) return {};
  const auto is_in_place = [&](const auto& entry) {
    return fs::exists(stored / entry.second.name, unusable);
  };
  // The subfolder may be a link to a folder elsewhere, or be reached through one.
  for (const fs::path& given : {fs::canonical(job.photo_folder), Anchored(job.photo_folder)}) {
    const fs::path part = given.lexically_relative(stored);
    if (!IsPathWithin(part.native()) || std::ranges::none_of(job.scene.images, is_in_place))
      continue;
    job.photo_folder = stored;
    job.progress.Notice(
        fmt::format("{} is part of the photo folder {}, which stays the mapper's image path",
                    job.request.photos.string(), stored.string()));
    return part.native() + '/';
  }
  return {};
}

// The stand-in may be given other masks for each list of photos. The images outside the list then
// keep the earlier masks as their own, and those in it have none of their own.
void SettleOwnMasks(Job& job, const std::vector<PhotoSource>& photos) {
  std::set<std::string_view> given;
  for (const PhotoSource& source : photos) given.insert(source.name);
  const auto earlier = job.earlier_options.find("masks");
  const fs::path earlier_masks = earlier != job.earlier_options.end() ? earlier->second : "";
  for (auto& [id, image] : job.scene.images) {
    std::optional<fs::path> own;
    if (job.request.colmap.adds_photos && !given.contains(image.name))
      own = image.own_masks.value_or(earlier_masks);
    if (own == job.settings.masks) own.reset();
    if (std::exchange(image.own_masks, own) == own) continue;
    job.writer.PostWithNext(
        [its_id = id, record = image](Connection& db) { WriteImage(db, its_id, record); });
  }
}

// Returns the photos whose names begin with `subfolder`.
PhotoSources FindPhotos(Job& job, const std::string& subfolder) {
  const Request& request = job.request;
  const fs::path& list = job.settings.image_list;
  if (!list.empty() && !fs::exists(list))
    Fail("{}: no such file or folder; give --image-list again, or --reset image-list",
         list.string());
  // Masks that are given are for all of the job's photos, whatever masks those had of their own.
  const bool sets_masks =
      request.options.contains("masks") || std::ranges::count(request.reset, "masks") > 0;
  std::map<ImageId, ImageRecord> without_own_masks;
  if (sets_masks) without_own_masks = job.scene.images;
  for (auto& [id, image] : without_own_masks) image.own_masks.reset();
  PhotoSources sources = FindPhotoSources(job.photo_folder, job.settings, request.database,
                                          sets_masks ? without_own_masks : job.scene.images);
  if (!sources.mask_problem.empty()) throw Error(sources.mask_problem);
  const auto is_outside = [&](const auto& file) { return !file.name.starts_with(subfolder); };
  std::erase_if(sources.photos, is_outside);
  std::erase_if(sources.unreadable, is_outside);
  if (sources.photos.empty() && sources.unreadable.empty())
    Fail("{}: it holds no readable photo", request.photos.string());
  if (sets_masks) SettleOwnMasks(job, sources.photos);
  return sources;
}

// Returns what stands for all the photos, before they were divided.
Hash KeepShareOfPhotos(PhotoSources& sources, Shard shard) {
  Hash all = 0;
  for (const PhotoSource& source : sources.photos)
    all = HashOf(all, source.name, source.size_bytes);
  KeepShare(sources.photos, shard);
  KeepShare(sources.unreadable, shard);
  return all;
}

void FinishShard(Job& job, Shard shard, Hash work) {
  job.writer.Post([shard, work](Connection& db) {
    WriteShard(db, {std::string(kExtractStage), shard.index, shard.count, work, true});
  });
}

}  // namespace

void ExtractPhotos(Job& job) {
  const std::optional<Shard>& shard = job.request.shard;
  std::error_code missing;
  std::optional<VideoFrames> frames;
  if (fs::is_regular_file(job.request.photos, missing)) frames = TakeFramesOfVideo(job);
  const std::string subfolder = frames ? "" : ChooseFolder(job);
  PhotoSources sources = FindPhotos(job, subfolder);
  const Hash work = shard ? KeepShareOfPhotos(sources, *shard) : 0;
  job.done.skipped = sources.unreadable;
  job.done.passed_links = sources.passed_links;
  if (!frames) job.done.other_files = sources.other_files;
  if (!sources.unused_masks.empty()) {
    job.progress.Warning(fmt::format("{} mask(s) belong to no photo, such as {}",
                                     sources.unused_masks.size(), sources.unused_masks.front()));
  }
  const Comparison comparison = ComparePhotos(job, sources.photos);
  if (frames) PruneDroppedFrames(job, *frames);
  const bool adds_photos = job.request.colmap.adds_photos;
  if (adds_photos) PinOtherCameras(job, sources.photos);
  if (!comparison.is_second_folder) StorePhotoFolder(job);
  ExtractFeatures(job, comparison.tasks);
  const bool only_adds =
      comparison.is_second_folder || (adds_photos && !job.settings.image_list.empty());
  SettlePhotos(job, sources.photos,
               [&](const std::string& name) { return !only_adds && name.starts_with(subfolder); });
  if (shard) FinishShard(job, *shard, work);
}

void StorePhotoFolder(Job& job) {
  job.writer.PostWithNext([folder = fs::weakly_canonical(fs::absolute(job.photo_folder))](
                              Connection& db) { WritePhotoFolder(db, folder); });
}

void SettlePhotos(Job& job, const std::vector<PhotoSource>& photos, const NameTest& in_scope) {
  std::vector<SkippedFile>& skipped = job.done.skipped;
  std::ranges::sort(skipped, NaturalLess, &SkippedFile::name);
  for (const SkippedFile& file : skipped) {
    job.progress.Warning(fmt::format("skipped {}: {}", file.name, file.cause));
  }
  const auto is_skipped = [&](const PhotoSource& source) {
    return std::ranges::binary_search(skipped, source.name, NaturalLess, &SkippedFile::name);
  };
  // This comes before pruning, so that an unmounted disk cannot empty a database.
  if (!job.request.shard && std::ranges::all_of(photos, is_skipped))
    Fail("{}: it holds no readable photo that can be used", job.photo_folder.string());
  SettleMissingPhotos(job, photos, in_scope);
  SkippedNames names;
  for (const SkippedFile& file : skipped) names.emplace_back(file.name, file.cause);
  job.writer.Post([names](Connection& db) { WriteSkipped(db, names); });
}

}  // namespace tiepoint
