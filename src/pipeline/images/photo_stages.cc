#include "pipeline/images/photo_stages.h"

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"
#include "database/job_log.h"
#include "database/shard.h"
#include "pipeline/images/extract_stage.h"
#include "pipeline/images/missing_stage.h"
#include "pipeline/images/pinned_cameras.h"

namespace tiepoint {
namespace {

namespace fs = std::filesystem;

void TakeFramesOfVideo(Job& job) {
  const Request& request = job.request;
  if (request.shard) {
    Fail("{}: a video cannot be extracted in shards; extract it whole, and then shard `match`",
         request.photos.string());
  }
  job.photo_folder = job.settings.frames.empty()
                         ? fs::path(request.database).replace_extension(".frames")
                         : job.settings.frames;
  const VideoFrames frames = job.timeline.Time("video", [&] {
    return WriteFrames(request.photos, job.photo_folder, job.settings.video, job.threads,
                       job.progress, request.stop);
  });
  job.progress.Notice(fmt::format("{} of the video's {} frames are in {}, the mapper's image path",
                                  frames.chosen, frames.in_clip, job.photo_folder.string()));
  // At once, since a later run could not tell them from other missing photos.
  PruneRemovedFrames(job, frames.removed);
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
  const bool is_video = fs::is_regular_file(job.request.photos, missing);
  if (is_video) {
    TakeFramesOfVideo(job);
  } else {
    job.photo_folder = job.request.photos;
  }
  PhotoSources sources = FindPhotoSources(job);
  if (sources.photos.empty() && sources.unreadable.empty())
    Fail("{}: it holds no readable photo", job.photo_folder.string());
  const Hash work = shard ? KeepShareOfPhotos(sources, *shard) : 0;
  job.done.skipped = sources.unreadable;
  job.done.passed_links = sources.passed_links;
  if (!is_video) job.done.other_files = sources.other_files;
  if (!sources.unused_masks.empty()) {
    job.progress.Warning(fmt::format("{} mask(s) belong to no photo, such as {}",
                                     sources.unused_masks.size(), sources.unused_masks.front()));
  }
  const std::vector<PhotoTask> tasks = ComparePhotos(job, sources.photos);
  if (job.request.colmap.adds_photos) PinOtherCameras(job, sources.photos);
  ExtractFeatures(job, tasks);
  SettlePhotos(job, sources.photos);
  if (shard) FinishShard(job, *shard, work);
}

void SettlePhotos(Job& job, const std::vector<PhotoSource>& photos) {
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
    Fail("{}: it holds no readable photo", job.photo_folder.string());
  if (!job.request.colmap.adds_photos || job.settings.image_list.empty())
    SettleMissingPhotos(job, photos);
  SkippedNames names;
  for (const SkippedFile& file : skipped) names.emplace_back(file.name, file.cause);
  job.writer.Post([folder = fs::weakly_canonical(job.photo_folder), names](Connection& db) {
    WriteSkipped(db, names);
    WritePhotoFolder(db, folder);
  });
}

}  // namespace tiepoint
