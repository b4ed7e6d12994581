#include "pipeline/images/missing_stage.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <set>

#include "base/text.h"
#include "database/positions.h"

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
  for (const ImagePair pair : its_pairs) {
    if (job.scene.pairs.erase(pair) > 0) pairs.push_back(pair);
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

void SetLeftOut(Job& job, ImageId id, bool left_out) {
  ImageRecord& image = job.scene.images.at(id);
  if (std::exchange(image.left_out, left_out) == left_out) return;
  job.writer.Post([id, image](Connection& db) { WriteImage(db, id, image); });
}

}  // namespace

void PruneOwnImages(Job& job, const NameTest& is_unwanted) {
  std::set<ImageId> unwanted;
  for (const auto& [id, image] : job.scene.images) {
    if (is_unwanted(image.name) && !image.HasForeignFeatures() &&
        !job.reader.Call(
            [its_id = id](Connection& db) { return HasForeignPosition(db, its_id, 0); })) {
      unwanted.insert(id);
    }
  }
  for (const auto& [pair, record] : job.scene.pairs) {
    if (!record.IsForeign()) continue;
    unwanted.erase(pair.first);
    unwanted.erase(pair.second);
  }
  PruneAll(job, {unwanted.begin(), unwanted.end()});
}

void SettleMissingPhotos(Job& job, const std::vector<PhotoSource>& photos,
                         const NameTest& in_scope) {
  std::set<std::string_view> given;
  std::set<std::string_view> skipped;
  for (const PhotoSource& source : photos) given.insert(source.name);
  for (const SkippedFile& file : job.done.skipped) skipped.insert(file.name);
  std::vector<ImageId> to_prune;
  std::vector<std::string>& kept = job.done.missing;
  for (const auto& [id, image] : job.scene.images) {
    const bool is_skipped = skipped.contains(image.name);
    if (!is_skipped && given.contains(image.name)) {
      SetLeftOut(job, id, false);
    } else if (is_skipped || in_scope(image.name)) {
      // A photo that is damaged today may be mended tomorrow, so it takes more than --prune.
      if (job.request.prune && (!is_skipped || job.request.force) &&
          !IsOutOfReach(job.photo_folder / image.name)) {
        to_prune.push_back(id);
      } else {
        SetLeftOut(job, id, true);
        kept.push_back(image.name);
      }
    }
  }
  PruneAll(job, to_prune);

  if (kept.empty()) return;
  std::ranges::sort(kept, NaturalLess);
  job.progress.Warning(fmt::format(
      "mappers and exports do not get {} image(s) whose photo is gone, skipped or not listed, such "
      "as {}; their work is kept until --prune, with --force if they are skipped",
      kept.size(), kept.front()));
}

}  // namespace tiepoint
