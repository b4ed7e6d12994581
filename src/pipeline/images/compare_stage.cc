#include "pipeline/images/compare_stage.h"

#include <algorithm>
#include <set>

#include "base/fail.h"
#include "geometry/cameras/camera_model.h"
#include "pipeline/images/reread_stage.h"

namespace tiepoint {
namespace {

// Says which recipe a stored image's features should have.
class WantedExtractionRecipes {
 public:
  WantedExtractionRecipes(const PhotoChangeDetectionInputs& inputs, Store& store)
      : recipes_(inputs.recipes), chooser_(inputs.cameras, store) {}

  // The camera options do not apply to an image with a foreign camera, so either recipe will do.
  RecipeId For(const IdentifiedPhoto& photo, const ImageRecord& image) const {
    if (!image.origin) return recipes_.extraction;
    const bool is_spherical =
        chooser_.ImageKeepsForeignCamera(image, *image.origin)
            ? image.origin->recipe == recipes_.spherical_extraction
            : IsSpherical(chooser_.PriorFor(photo.source->name, *image.origin).camera.model);
    return is_spherical ? recipes_.spherical_extraction : recipes_.extraction;
  }

 private:
  const Recipes& recipes_;
  CameraChooser chooser_;
};

// Judges an image's features, whose inputs are the contents of its photo and its mask.
ResultStatus StatusOfStoredFeatures(const IdentifiedPhoto& photo, const ImageRecord& image,
                                    RecipeId recipe) {
  if (image.HasForeignFeatures()) return ResultStatus::kForeign;
  if (!image.feature_count || !image.feature_type || !image.origin) return ResultStatus::kMissing;
  const ImageOrigin& origin = *image.origin;
  const PhotoFileHashes content = photo.content.value_or(PhotoFileHashes());
  return JudgeResult(Provenance{origin.recipe, HashOf(origin.content_hash, origin.mask_hash)},
                     {recipe, HashOf(content.photo, content.mask)});
}

// Tells whether a photo whose features stay must be decoded all the same, to renew its record.
bool NeedsRereading(const IdentifiedPhoto& photo, const ImageRecord& image) {
  return !image.origin || !photo.IsUnchanged(image) ||
         image.origin->decoder_revision < kPhotoDecoderRevision;
}

// Returns the images whose features are stale only because the recipe has changed.
std::set<ImageId> ImagesOutdatedByOptions(std::span<const IdentifiedPhoto> photos,
                                          const Catalog& catalog,
                                          const WantedExtractionRecipes& recipes) {
  std::set<ImageId> ids;
  for (const IdentifiedPhoto& photo : photos) {
    if (!photo.id) continue;
    const ImageRecord& image = catalog.images.at(*photo.id);
    if (image.feature_count && !image.HasForeignFeatures() && photo.IsUnchanged(image) &&
        image.origin && image.origin->recipe != recipes.For(photo, image)) {
      ids.insert(*photo.id);
    }
  }
  return ids;
}

void RequireNoForeignPairs(const std::set<ImageId>& images, const Store& store) {
  const auto count = std::ranges::count_if(store.catalog().pairs, [&](const auto& entry) {
    const auto& [pair, record] = entry;
    return record.IsForeign() && (images.contains(pair.first) || images.contains(pair.second));
  });
  if (count == 0) return;
  Fail(
      "{}: new features would discard {} pair(s) that another program wrote or changed; give "
      "--force to do that",
      store.name(), count);
}

// Throws unless the descriptors of all images that are not `redone` can be matched with new ones.
void RequireCompatibleStoredDescriptors(const std::set<ImageId>& redone, const Recipes& recipes,
                                        const Store& store) {
  for (const auto& [id, image] : store.catalog().images) {
    if (!image.origin || image.left_out || redone.contains(id) ||
        recipes.AreComparable(image.origin->recipe, recipes.extraction)) {
      continue;
    }
    Fail(
        "{}: {} has descriptors of another type or normalisation, which would match none of "
        "these photos'",
        store.name(), image.name);
  }
}

// Gives the images their photos' names, and returns how many have changed.
std::size_t RenameImagesAfterTheirPhotos(std::span<const IdentifiedPhoto> photos, Store& store) {
  std::map<ImageId, std::string> names;
  for (const IdentifiedPhoto& photo : photos) {
    if (photo.id && store.catalog().images.at(*photo.id).name != photo.source->name)
      names[*photo.id] = photo.source->name;
  }
  if (!names.empty()) store.RenameImages(names);
  return names.size();
}

// Stores the new stamps of files that were only touched or copied, so that they are not read again.
void StoreFileStamps(std::span<const IdentifiedPhoto> photos, Store& store) {
  for (const IdentifiedPhoto& photo : photos) {
    if (!photo.id) continue;
    ImageRecord image = store.catalog().images.at(*photo.id);
    if (!image.origin || !photo.IsUnchanged(image)) continue;
    if (std::exchange(image.origin->file_stamp, photo.source->file_stamp) !=
        photo.source->file_stamp)
      store.PutImage(*photo.id, image);
  }
}

}  // namespace

PhotoComparison ComparePhotos(const PhotoChangeDetectionInputs& inputs, Store& store,
                              Runtime& runtime) {
  const Catalog& catalog = store.catalog();
  const WantedExtractionRecipes recipes(inputs, store);
  const std::vector<IdentifiedPhoto> photos =
      IdentifyPhotos(inputs.photos, inputs.shoot.folder.root, catalog, runtime);
  PhotoComparison comparison;
  if (inputs.checks_same_shoot)
    comparison.shoot = CheckSameShoot(inputs.shoot, photos, store, runtime);
  const std::set<ImageId> outdated_by_options = ImagesOutdatedByOptions(photos, catalog, recipes);
  if (!inputs.redo.redoes_foreign_results) RequireNoForeignPairs(outdated_by_options, store);
  if (inputs.shoot.only_adds_photos)
    RequireCompatibleStoredDescriptors(outdated_by_options, inputs.recipes, store);

  std::vector<const IdentifiedPhoto*> to_reread;
  std::size_t kept_foreign = 0;
  for (const IdentifiedPhoto& photo : photos) {
    const ImageRecord* image = photo.id ? &catalog.images.at(*photo.id) : nullptr;
    if (image == nullptr ||
        inputs.redo.MustRedo(StatusOfStoredFeatures(photo, *image, recipes.For(photo, *image)))) {
      comparison.tasks.push_back(photo);
      continue;
    }
    if (image->HasForeignFeatures()) ++kept_foreign;
    if (NeedsRereading(photo, *image)) to_reread.push_back(&photo);
  }
  if (kept_foreign > 0) {
    runtime.progress().Notice(
        fmt::format("{} image(s) keep the features that another program wrote or changed, whatever "
                    "the options; --force redoes them",
                    kept_foreign));
  }
  comparison.renamed_images = RenameImagesAfterTheirPhotos(photos, store);
  StoreFileStamps(photos, store);
  PhotoRereadResult reread = RereadPhotos(to_reread, store, runtime);
  comparison.skipped = std::move(reread.skipped);
  comparison.tasks.insert(comparison.tasks.end(), reread.tasks.begin(), reread.tasks.end());
  // Reading a photo again may have shown that it is spherical.
  for (const IdentifiedPhoto* photo : to_reread) {
    const ImageRecord& image = catalog.images.at(photo->id.value_or(0));
    if (!image.HasForeignFeatures() && image.origin &&
        image.origin->recipe != recipes.For(*photo, image))
      comparison.tasks.push_back(*photo);
  }
  std::ranges::sort(comparison.tasks, {}, &PhotoExtractionTask::source);
  return comparison;
}

}  // namespace tiepoint
