#include "pipeline/images/missing_stage.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <set>

#include "base/text.h"
#include "video/frame_folder.h"

namespace tiepoint {
namespace {

// A file or folder that cannot be read just now may still hold the photo.
bool IsOutOfReach(const std::filesystem::path& photo) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(photo.c_str(), "rb"),
                                                             std::fclose);
  return !file && errno != ENOENT && errno != ENOTDIR;
}

void Prune(Job& job, ImageId id, const std::vector<ImagePair>& its_pairs) {
  std::vector<ImagePair> pairs;
  std::size_t foreign = 0;
  for (const ImagePair pair : its_pairs) {
    const auto entry = job.scene.pairs.extract(pair);
    if (entry.empty()) continue;
    pairs.push_back(pair);
    foreign += entry.mapped().IsForeign() ? 1 : 0;
  }
  if (foreign > 0 && !job.request.prune && !job.request.force) {
    job.progress.Warning(fmt::format(
        "{} is no longer chosen, so it loses {} pair(s) that another program wrote or changed",
        job.scene.images.at(id).name, foreign));
  }
  job.scene.images.erase(id);
  ++job.done.images_pruned;
  job.done.pairs_pruned += pairs.size();
  job.writer.Post([id, pairs](Connection& db) {
    for (const ImagePair pair : pairs) DeletePair(db, pair);
    DeleteImage(db, id);
  });
}

bool RepeatsVideo(Job& job) {
  std::error_code missing;
  return job.photos_are_frames &&
         std::filesystem::equivalent(job.reader.Call(&ReadPhotoFolder), job.photo_folder, missing);
}

// The job itself removes the frames that it drops. The database may hold other images as well.
bool IsDroppedFrame(const ImageRecord& image, const std::filesystem::path& photo) {
  return IsFrameName(image.name) && !image.HasForeignFeatures() && !std::filesystem::exists(photo);
}

}  // namespace

void SettleMissingPhotos(Job& job, const std::vector<PhotoSource>& photos) {
  std::set<std::string_view> present;
  for (const PhotoSource& source : photos) present.insert(source.name);
  for (const SkippedFile& file : job.done.skipped) present.erase(file.name);
  const bool repeats_video = RepeatsVideo(job);
  std::vector<ImageId> to_prune;
  std::vector<std::string>& kept = job.done.missing;
  for (const auto& [id, image] : job.scene.images) {
    if (present.contains(image.name)) continue;
    const std::filesystem::path photo = job.photo_folder / image.name;
    const bool prunes = (job.request.prune || (repeats_video && IsDroppedFrame(image, photo))) &&
                        !IsOutOfReach(photo);
    prunes ? to_prune.push_back(id) : kept.push_back(image.name);
  }
  if (!to_prune.empty()) {
    auto pairs_of = job.scene.PairsByImage();
    for (const ImageId id : to_prune) Prune(job, id, pairs_of[id]);
  }

  if (kept.empty()) return;
  std::ranges::sort(kept, NaturalLess);
  job.progress.Warning(fmt::format(
      "the database keeps {} image(s) whose photo is gone, unreadable or not listed, such as {}{}",
      kept.size(), kept.front(), job.request.prune ? "" : "; --prune removes them"));
}

}  // namespace tiepoint
