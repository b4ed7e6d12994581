#include "pipeline/images/shoot_check.h"

#include <algorithm>
#include <set>

#include "base/even_sample.h"
#include "base/fail.h"
#include "base/file.h"
#include "features/extractor.h"
#include "pipeline/images/same_picture.h"

namespace tiepoint {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxChangedPhotosToInspect = 3;
// With at most this many changed photos for each unchanged one, the shoot counts as the same,
// and the changed photos are not inspected.
constexpr std::size_t kMaxChangedPhotosPerUnchangedPhoto = 3;

// Says which changes to a file still leave it the same photo.
enum class AllowedPhotoChange : std::uint8_t { kTagsOnly, kTagsAndPixelEdits };

// Looks at changed photos, to tell whether they still show their images' pictures.
class ChangedPhotoCheck {
 public:
  ChangedPhotoCheck(const FeatureOptions& options, AllowedPhotoChange allowed, Store& store,
                    Runtime& runtime)
      : options_(options),
        allowed_change_(allowed),
        store_(store),
        runtime_(runtime),
        reader_(runtime.memory().decoding_bytes) {}

  // Tells whether at least half of a sample of the changed photos still show the same pictures.
  bool MostStillShowSamePicture(const std::vector<const IdentifiedPhoto*>& changed) {
    const auto sample = EvenSample(changed, kMaxChangedPhotosToInspect);
    const std::size_t count = sample.size();
    std::size_t unreadable = 0;
    std::size_t same = 0;
    for (const IdentifiedPhoto* photo : sample) {
      runtime_.ThrowIfStopped();
      try {
        if (StillShowsSamePicture(*photo->source, photo->id.value_or(0))) ++same;
      } catch (const Error&) {
        ++unreadable;
      }
      if (same > 0 && 2 * same >= count - unreadable) return true;
    }
    // Photos that are all damaged are skipped, and so replace nothing.
    return count > 0 && unreadable == count &&
           std::ranges::none_of(changed, [this](const auto* photo) { return IsReadable(*photo); });
  }

 private:
  bool StillShowsSamePicture(const PhotoSource& source, ImageId id) {
    const ImageRecord& image = store_.catalog().images.at(id);
    const Hash stored_pixels = image.origin ? image.origin->pixel_hash : 0;
    const auto [photo, origin] = reader_.Read(source);
    if (origin.pixel_hash == stored_pixels) return true;
    if ((allowed_change_ == AllowedPhotoChange::kTagsOnly && stored_pixels != 0) ||
        !image.feature_type)
      return false;
    // The extractor that made learned features may not be at hand, so they cannot be compared.
    if (image.feature_type == FeatureType::kLearned) return false;
    FeatureOptions options = options_;
    if (options.features != *image.feature_type) options = {.features = *image.feature_type};
    Features features;
    MakeExtractor(options, {}, runtime_.threads())->Extract(photo.pixels.View(), features);
    return AreFeaturesOfSamePicture(store_.FeaturesOf(id), std::move(features),
                                    std::max(origin.width, origin.height));
  }

  bool IsReadable(const IdentifiedPhoto& photo) {
    try {
      reader_.Read(*photo.source);
      return true;
    } catch (const Error&) {
      return false;
    }
  }

  const FeatureOptions& options_;
  AllowedPhotoChange allowed_change_;
  Store& store_;
  Runtime& runtime_;
  PhotoReader reader_;
};

}  // namespace

ShootMatch CheckSameShoot(const ShootCheckInputs& inputs, std::span<const IdentifiedPhoto> photos,
                          Store& store, Runtime& runtime) {
  const std::map<ImageId, ImageRecord>& images = store.catalog().images;
  const fs::path& folder = inputs.folder.root;
  std::set<ImageId> given;
  std::vector<const IdentifiedPhoto*> changed;
  for (const IdentifiedPhoto& photo : photos) {
    if (!photo.id) continue;
    given.insert(*photo.id);
    const ImageRecord& image = images.at(*photo.id);
    if (photo.HasChanged(image) && image.feature_count > 0) changed.push_back(&photo);
  }
  const fs::path stored_folder = store.PhotoFolder();
  const bool is_same_folder = IsSameFile(stored_folder, folder);
  std::size_t unchanged = given.size() - changed.size();
  std::error_code unreachable;
  for (const auto& [id, image] : images) {
    // A photo that is only not listed still speaks for the folder.
    if (!given.contains(id) && fs::exists(folder / image.name, unreachable)) ++unchanged;
  }
  // The stored folder may hold links to these photos, as an export's does.
  const auto is_stored_file = [&](const IdentifiedPhoto* photo) {
    return IsSameFile(stored_folder / photo->source->name, folder / photo->source->name);
  };
  const bool is_in_place = is_same_folder || !fs::is_directory(stored_folder, unreachable) ||
                           std::ranges::all_of(changed, is_stored_file);
  // Users replace some photos of a shoot on purpose, but not by naming another folder.
  const bool enough_stayed =
      unchanged > 0 && kMaxChangedPhotosPerUnchangedPhoto * unchanged >= changed.size();
  if (images.empty() || (enough_stayed && is_in_place)) return ShootMatch::kSame;
  if (changed.empty() && is_same_folder && !inputs.prunes_missing) return ShootMatch::kSame;
  if (changed.empty() && inputs.only_adds_photos) return ShootMatch::kAdditionalFolder;
  const AllowedPhotoChange allowed = is_in_place || unchanged > changed.size()
                                         ? AllowedPhotoChange::kTagsAndPixelEdits
                                         : AllowedPhotoChange::kTagsOnly;
  if (ChangedPhotoCheck(inputs.feature_options, allowed, store, runtime)
          .MostStillShowSamePicture(changed))
    return ShootMatch::kSame;
  Fail(
      "{}: these are not the photos that {} was made from{}; name a new database, or give --force "
      "to put them in the place of its {} image(s)",
      inputs.folder.as_given.string(), store.name(),
      is_same_folder || stored_folder.empty() ? "" : ", which were in " + stored_folder.string(),
      images.size());
}

}  // namespace tiepoint
