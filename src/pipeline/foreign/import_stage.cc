#include "pipeline/foreign/import_stage.h"

#include <algorithm>

#include "base/fail.h"
#include "base/file_name_index.h"
#include "base/unicode.h"
#include "features/extractor.h"

namespace tiepoint {
namespace {

namespace fs = std::filesystem;

// An image of the foreign files, on its way into the database.
struct ImportedImage {
  // This is spelt as the database or the photo folder spells it.
  std::string name;
  // This is empty until the database has the image.
  std::optional<ImageId> id = {};
  // This tells whether the database has these very features already.
  bool are_features_already_stored = false;
  ImageOrigin origin = {};
  PhotoMetadata metadata = {};
};

// Fills in the image's size and tags from its `photo`, or from `feature_info` if that path is
// empty. Throws an Error with the cause if the features do not fit the photo.
void FillInImageSizeAndTags(const fs::path& photo,
                            const ForeignFeatureFiles::ImageFeatureInfo& feature_info,
                            PhotoReader& reader, ImportedImage& image) {
  ImageOrigin& origin = image.origin;
  if (photo.empty()) {
    if (!feature_info.stated_image_size) Fail("its size is unknown; give the photos with --images");
    std::tie(origin.width, origin.height) = *feature_info.stated_image_size;
  } else {
    const DecodedPhoto decoded = reader.Read({.name = image.name, .photo = photo});
    origin = decoded.origin;
    origin.masked = false;
    image.metadata = decoded.photo.metadata;
  }
  origin.descriptors_hash = feature_info.features_hash;
  const std::pair size(origin.width, origin.height);
  if (const auto stated = feature_info.stated_image_size.value_or(size); stated != size) {
    Fail("it is stored as {}x{}, but its features were found at {}x{}", size.first, size.second,
         stated.first, stated.second);
  }
  // Keypoints may lie a little outside, through rounding or a detector that pads the image.
  constexpr float kMaxKeypointExtentPerImageSize = 1.01f;
  if (feature_info.max_keypoint_x > kMaxKeypointExtentPerImageSize * size.first ||
      feature_info.max_keypoint_y > kMaxKeypointExtentPerImageSize * size.second) {
    Fail("it is stored as {}x{}, but its keypoints reach x = {} and y = {}", size.first,
         size.second, feature_info.max_keypoint_x, feature_info.max_keypoint_y);
  }
}

class ImportStage {
 public:
  ImportStage(const ImportStageInputs& inputs, Store& store, Runtime& runtime)
      : inputs_(inputs), files_(inputs.files), store_(store), runtime_(runtime) {
    for (const std::string& name : files_.names()) images_[name].name = name;
  }

  std::vector<SkippedFile> Run() {
    const bool may_replace = inputs_.writer.may_discard_foreign_work;
    FindStoredImages();
    if (!may_replace) RequireNoStoredResultsReplaced();
    ReadPhotos();
    if (inputs_.feature_options.normalization == Normalization::kL2) {
      runtime_.progress().Warning(
          "the database's descriptors are L2, but imported ones are usually L1-root");
    }
    std::vector<SkippedFile> refused_photos = StoreImages();
    ForEachPair([&](ImageId first, ImageId second, Matches matches) {
      // RequireNoStoredResultsReplaced() has shown that stored matches of the same number are
      // these.
      const PairRecord* stored = StoredRecordOf(first, second);
      if (may_replace || stored == nullptr || stored->match_count != std::ssize(matches))
        store_.PutMatches(first, second, {std::move(matches), std::nullopt});
    });
    return refused_photos;
  }

 private:
  // Finds each image in the database, by its exact name or else with its accents spelt otherwise.
  void FindStoredImages() {
    std::map<std::string, std::string> by_composed_name;
    for (const std::string& name : files_.names()) by_composed_name.emplace(ToNfc(name), name);
    for (const auto& [id, stored] : store_.catalog().images) {
      const auto other_spelling = by_composed_name.find(ToNfc(stored.name));
      if (other_spelling == by_composed_name.end()) continue;
      const bool is_exact = images_.contains(stored.name);
      const std::string& foreign_name = is_exact ? stored.name : other_spelling->second;
      ImportedImage& image = images_.at(foreign_name);
      if (image.id && !is_exact) continue;
      image.name = stored.name;
      image.id = id;
      image.are_features_already_stored =
          stored.feature_count && stored.origin && stored.origin->foreign_feature_edit_count == 0 &&
          stored.origin->descriptors_hash == files_.images().at(foreign_name).features_hash;
    }
  }

  // Visits the foreign pairs whose images are both in the database.
  void ForEachPair(const std::function<void(ImageId, ImageId, Matches)>& visit) const {
    files_.ForEachPair([&](ImportedPairMatches pair) {
      const std::optional<ImageId> first = images_.at(pair.first).id;
      const std::optional<ImageId> second = images_.at(pair.second).id;
      if (first && second && first != second) visit(*first, *second, std::move(pair.matches));
    });
  }

  // Returns null if the pair is not planned.
  const PairRecord* StoredRecordOf(ImageId first, ImageId second) const {
    const auto found = store_.catalog().pairs.find(ImagePair::Of(first, second));
    return found != store_.catalog().pairs.end() ? &found->second : nullptr;
  }

  void RequireNoStoredResultsReplaced() const {
    const Catalog& catalog = store_.catalog();
    for (const auto& [name, image] : images_) {
      if (!image.id || image.are_features_already_stored ||
          !catalog.images.at(*image.id).feature_count)
        continue;
      Fail("{}: {} has other features already; give --force to replace them and their matches",
           store_.name(), name);
    }
    if (catalog.pairs.empty()) return;
    ForEachPair([&](ImageId first, ImageId second, const Matches& matches) {
      const PairRecord* record = StoredRecordOf(first, second);
      if (record == nullptr) return;
      const ImagePair pair = ImagePair::Of(first, second);
      const Matches stored = store_.UncheckedMatchesOf(first, second);
      if (record->match_count && stored == matches) return;
      if (stored.empty() && !record->HasForeignGeometry()) return;
      Fail("{}: {} and {} have other matches already; give --force to replace them", store_.name(),
           catalog.images.at(pair.first).name, catalog.images.at(pair.second).name);
    });
  }

  // Returns the folder with the photos, which is empty if they are nowhere to be found.
  fs::path FindPhotoFolder(const fs::path& stored) const {
    const fs::path& given = inputs_.photo_folder;
    if (!given.empty() && !fs::is_directory(given)) Fail("{}: no such folder", given.string());
    for (const fs::path& folder : {given, stored, files_.folder() / "images"}) {
      if (fs::is_directory(folder)) return fs::canonical(folder);
    }
    return {};
  }

  void ReadPhotos() {
    const fs::path stored = store_.PhotoFolder();
    const fs::path folder = FindPhotoFolder(stored);
    const std::vector<std::string>& names = files_.names();
    runtime_.progress().Begin("import", names.size(), "images");
    FileNameIndex index(folder);
    for (auto& [name, image] : images_) {
      if (!image.id && !folder.empty()) image.name = index.SpellingOnDisk(name);
    }
    PhotoReader reader(runtime_.memory().decoding_bytes);
    ParallelFor(names.size(), runtime_.threads(), [&](std::size_t i) {
      ImportedImage& image = images_.at(names[i]);
      const fs::path photo = folder / image.name;
      WithErrorSubject(photo.string(), [&] {
        FillInImageSizeAndTags(folder.empty() ? "" : photo, files_.images().at(names[i]), reader,
                               image);
      });
      runtime_.progress().Step();
    });
    if (folder.empty() || folder == stored) return;
    const auto is_another = [&](const auto& entry) { return !images_.contains(entry.second.name); };
    if (stored.empty() || std::ranges::none_of(store_.catalog().images, is_another)) {
      store_.PutPhotoFolder(folder);
    } else {
      runtime_.progress().Warning(fmt::format(
          "the database's photo folder stays {}; put the new photos there too", stored.string()));
    }
  }

  // Returns the images that could not be stored.
  std::vector<SkippedFile> StoreImages() {
    ImageWriter writer(inputs_.writer, store_);
    for (const std::string& name : files_.names()) {
      ImportedImage& image = images_.at(name);
      if (image.are_features_already_stored) continue;
      image.origin.pixel_size = WorkingImageDownscaleFactor(
          inputs_.feature_options, image.origin.width, image.origin.height);
      ImportedImageFeatures features = files_.ReadFeatures(name);
      image.id = writer.Write(image.name, image.id,
                              {image.origin, image.metadata, std::move(features.keypoints),
                               std::make_shared<const Descriptors>(features.descriptors)});
    }
    return writer.refused_photos();
  }

  const ImportStageInputs& inputs_;
  const ForeignFeatureFiles& files_;
  Store& store_;
  Runtime& runtime_;
  // The keys are the names in the foreign files.
  std::map<std::string, ImportedImage> images_;
};

}  // namespace

std::vector<SkippedFile> ImportFeaturesAndMatches(const ImportStageInputs& inputs, Store& store,
                                                  Runtime& runtime) {
  return ImportStage(inputs, store, runtime).Run();
}

}  // namespace tiepoint
