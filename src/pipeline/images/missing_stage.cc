#include "pipeline/images/missing_stage.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>

#include "base/text.h"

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

void PruneAll(Job& job, const std::vector<ImageId>& ids) {
  if (ids.empty()) return;
  auto pairs_of = job.scene.PairsByImage();
  for (const ImageId id : ids) Prune(job, id, pairs_of[id]);
}

}  // namespace

void PruneRemovedFrames(Job& job, const std::set<std::string>& names) {
  // After a run on another folder, images of these names may be that folder's photos.
  std::error_code missing;
  if (!std::filesystem::equivalent(job.reader.Call(&ReadPhotoFolder), job.photo_folder, missing))
    return;
  std::vector<ImageId> to_prune;
  for (const auto& [id, image] : job.scene.images) {
    if (names.contains(image.name) && !image.HasForeignFeatures()) to_prune.push_back(id);
  }
  PruneAll(job, to_prune);
}

void SettleMissingPhotos(Job& job, const std::vector<PhotoSource>& photos) {
  std::set<std::string_view> present;
  for (const PhotoSource& source : photos) present.insert(source.name);
  for (const SkippedFile& file : job.done.skipped) present.erase(file.name);
  std::vector<ImageId> to_prune;
  std::vector<std::string>& kept = job.done.missing;
  for (const auto& [id, image] : job.scene.images) {
    if (present.contains(image.name)) continue;
    const bool prunes = job.request.prune && !IsOutOfReach(job.photo_folder / image.name);
    prunes ? to_prune.push_back(id) : kept.push_back(image.name);
  }
  PruneAll(job, to_prune);

  if (kept.empty()) return;
  std::ranges::sort(kept, NaturalLess);
  job.progress.Warning(fmt::format(
      "the database keeps {} image(s) whose photo is gone, unreadable or not listed, such as {}{}",
      kept.size(), kept.front(), job.request.prune ? "" : "; --prune removes them"));
}

}  // namespace tiepoint
