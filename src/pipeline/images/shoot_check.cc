#include "pipeline/images/shoot_check.h"

#include <set>

#include "base/fail.h"
#include "database/features.h"
#include "features/extractor.h"
#include "pipeline/images/same_picture.h"

namespace tiepoint {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxSampledPhotos = 3;
// Each photo that has stayed speaks for so many that have changed, which are then not looked at.
constexpr std::size_t kChangedPerShared = 3;

// Tells whether a changed photo is still its image's: with other tags, or edited if that may count.
bool IsStillTheSame(Job& job, const PhotoSource& source, ImageId id, bool may_be_edited) {
  const ImageRecord& image = job.scene.images.at(id);
  const Hash stored_pixels = image.origin ? image.origin->pixel_hash : 0;
  const auto [photo, origin] = PhotoReader(job.memory.decoding).Read(source);
  if (origin.pixel_hash == stored_pixels) return true;
  if ((!may_be_edited && stored_pixels != 0) || !image.feature_type) return false;
  FeatureOptions options = job.settings.extraction;
  if (options.features != *image.feature_type) options = {.features = *image.feature_type};
  Features features;
  MakeExtractor(options, {}, job.threads)->Extract(photo.pixels.View(), features);
  return ShowSamePicture(job.reader.Call([&](Connection& db) { return ReadFeatures(db, id); }),
                         std::move(features), std::max(origin.width, origin.height));
}

bool AreStillTheSame(Job& job, const std::vector<const ComparedPhoto*>& changed,
                     bool may_be_edited) {
  const auto is_readable = [&](const ComparedPhoto* photo) {
    try {
      PhotoReader(job.memory.decoding).Read(*photo->source);
      return true;
    } catch (const Error&) {
      return false;
    }
  };
  const std::size_t count = std::min(changed.size(), kMaxSampledPhotos);
  std::size_t unreadable = 0;
  std::size_t same = 0;
  for (std::size_t i = 0; i < count; ++i) {
    job.ThrowIfStopped();
    const ComparedPhoto& photo = *changed[i * changed.size() / count];
    try {
      if (IsStillTheSame(job, *photo.source, photo.id.value_or(0), may_be_edited)) ++same;
    } catch (const Error&) {
      ++unreadable;
    }
    if (same > 0 && 2 * same >= count - unreadable) return true;
  }
  // Photos that are all damaged are skipped, and so replace nothing.
  return count > 0 && unreadable == count && std::ranges::none_of(changed, is_readable);
}

}  // namespace

Shoot IdentifyShoot(Job& job, const std::vector<ComparedPhoto>& photos) {
  if (job.request.force || job.request.shard) return Shoot::kSame;
  std::set<ImageId> given;
  std::vector<const ComparedPhoto*> changed;
  for (const ComparedPhoto& photo : photos) {
    if (!photo.id) continue;
    given.insert(*photo.id);
    const ImageRecord& image = job.scene.images.at(*photo.id);
    if (photo.HasChanged(image) && image.feature_count > 0) changed.push_back(&photo);
  }
  const fs::path stored_folder = job.reader.Call(&ReadPhotoFolder);
  const bool is_same_folder = IsSameFile(stored_folder, job.photo_folder);
  std::size_t shared = given.size() - changed.size();
  std::error_code unreachable;
  for (const auto& [id, image] : job.scene.images) {
    // A photo that is only not listed still speaks for the folder.
    if (!given.contains(id) && fs::exists(job.photo_folder / image.name, unreachable)) ++shared;
  }
  // The stored folder may hold links to these photos, as an export's does.
  const bool is_in_place = is_same_folder || !fs::is_directory(stored_folder, unreachable) ||
                           std::ranges::all_of(changed, [&](const ComparedPhoto* photo) {
                             return IsSameFile(stored_folder / photo->source->name,
                                               job.photo_folder / photo->source->name);
                           });
  // Users replace some photos of a shoot on purpose, but not by naming another folder.
  const bool is_vouched_for = shared > 0 && kChangedPerShared * shared >= changed.size();
  if (job.scene.images.empty() || (is_vouched_for && is_in_place)) return Shoot::kSame;
  if (changed.empty() && is_same_folder && !job.request.prune) return Shoot::kSame;
  if (changed.empty() && job.request.colmap.adds_photos) return Shoot::kSecondFolder;
  if (AreStillTheSame(job, changed, is_in_place || shared > changed.size())) return Shoot::kSame;
  Fail(
      "{}: these are not the photos that {} was made from{}; name a new database, or give --force "
      "to put them in the place of its {} image(s)",
      job.request.photos.empty() ? job.photo_folder.string() : job.request.photos.string(),
      job.request.database.string(),
      is_same_folder || stored_folder.empty() ? "" : ", which were in " + stored_folder.string(),
      job.scene.images.size());
}

}  // namespace tiepoint
