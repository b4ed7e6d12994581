#include "pipeline/images/missing_stage.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <set>

#include "base/text.h"

namespace tiepoint {
namespace {

// Tells whether the file or its folder cannot be read just now, and so may still hold the photo.
bool IsTemporarilyUnreadable(const std::filesystem::path& photo) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(photo.c_str(), "rb"),
                                                             std::fclose);
  return !file && errno != ENOENT && errno != ENOTDIR;
}

RemovalCounts RemoveImages(const std::vector<ImageId>& ids, Store& store) {
  return {.images = ids.size(), .pairs = store.RemoveImages(ids)};
}

void SetImageLeftOut(ImageId id, bool left_out, Store& store) {
  if (store.catalog().images.at(id).left_out == left_out) return;
  ImageRecord image = store.catalog().images.at(id);
  image.left_out = left_out;
  store.PutImage(id, image);
}

}  // namespace

RemovalCounts RemoveImagesWithoutForeignWork(const NamePredicate& is_unwanted, Store& store) {
  std::set<ImageId> unwanted;
  for (const auto& [id, image] : store.catalog().images) {
    if (!is_unwanted(image.name) || image.HasForeignFeatures()) continue;
    const ImageOrigin origin = image.origin.value_or(ImageOrigin());
    if (!store.HasForeignPosition(id, origin.gps_hash, origin.position_std_m)) unwanted.insert(id);
  }
  for (const auto& [pair, record] : store.catalog().pairs) {
    if (!record.IsForeign()) continue;
    unwanted.erase(pair.first);
    unwanted.erase(pair.second);
  }
  return RemoveImages({unwanted.begin(), unwanted.end()}, store);
}

bool ReportSkippedPhotos(const std::vector<PhotoSource>& photos, std::vector<SkippedFile>& skipped,
                         Progress& progress) {
  std::ranges::sort(skipped, NaturalLess, &SkippedFile::name);
  for (const SkippedFile& file : skipped)
    progress.Warning(fmt::format("skipped {}: {}", file.name, file.cause));
  return std::ranges::any_of(photos, [&](const PhotoSource& source) {
    return !std::ranges::binary_search(skipped, source.name, NaturalLess, &SkippedFile::name);
  });
}

MissingPhotoStageResult HandleMissingPhotos(const MissingPhotoStageInputs& inputs, Store& store,
                                            Progress& progress) {
  std::set<std::string_view> found;
  for (const PhotoSource& source : inputs.photos) found.insert(source.name);
  std::set<std::string_view> skipped;
  SkippedNamesAndCauses skipped_with_causes;
  for (const SkippedFile& file : inputs.skipped) {
    skipped.insert(file.name);
    skipped_with_causes.emplace_back(file.name, file.cause);
  }
  MissingPhotoStageResult result;
  std::vector<ImageId> to_remove;
  for (const auto& [id, image] : store.catalog().images) {
    const bool is_skipped = skipped.contains(image.name);
    const bool may_remove = inputs.pruning == ImagePruningPolicy::kMissingAndSkipped ||
                            (inputs.pruning == ImagePruningPolicy::kMissing && !is_skipped);
    if (!is_skipped && found.contains(image.name)) {
      SetImageLeftOut(id, /*left_out=*/false, store);
    } else if (!is_skipped && !inputs.was_searched_for(image.name)) {
      continue;
    } else if (may_remove && !IsTemporarilyUnreadable(inputs.photo_folder / image.name)) {
      to_remove.push_back(id);
    } else {
      SetImageLeftOut(id, /*left_out=*/true, store);
      result.left_out.push_back(image.name);
    }
  }
  result.removed = RemoveImages(to_remove, store);
  store.PutSkippedFiles(skipped_with_causes);

  if (result.left_out.empty()) return result;
  std::ranges::sort(result.left_out, NaturalLess);
  progress.Warning(fmt::format(
      "mappers and exports do not get {} image(s) whose photo is gone, skipped or not listed, such "
      "as {}; their work is kept until --prune, with --force if they are skipped",
      result.left_out.size(), result.left_out.front()));
  return result;
}

}  // namespace tiepoint
