#include "store/pair_inputs.h"

namespace tiepoint {
namespace {

// How the cameras are used changes only the lowest bits of a digest: two for the trust in each
// camera, and one that says whether the photos are copies.
constexpr int kFocalTrustLevelBits = 2;
constexpr int kDigestCameraFlagBits = 2 * kFocalTrustLevelBits + 1;

// Returns 0 for an untested focal length, 1 for a trusted one, and 2 for given intrinsics.
Hash FocalTrustLevelOf(const ViewInputs& view) {
  return (view.focal_trusted ? 1 : 0) + (view.intrinsics_given ? 1 : 0);
}

Hash HashOfBackground(const ViewInputs& view) {
  return view.background == nullptr ? 0 : view.background->hash;
}

bool AreCopiesOfOnePhoto(const Catalog& catalog, const ContentOrderedPair& pair) {
  const ImageRecord& first = catalog.images.at(pair.first);
  const ImageRecord& second = catalog.images.at(pair.second);
  const bool have_same_file = first.origin && second.origin && first.origin->content_hash != 0 &&
                              first.origin->content_hash == second.origin->content_hash;
  // Another program's features may be one grid for all photos, and then say nothing of the pixels.
  return have_same_file || (pair.has_identical_features && !first.HasForeignFeatures());
}

}  // namespace

Hash FeaturesHashes::Of(ImageId id) {
  if (const auto known = by_image_.find(id); known != by_image_.end()) return known->second;
  const std::optional<ImageOrigin>& origin = catalog_.images.at(id).origin;
  const int edits = origin ? origin->foreign_feature_edit_count : 0;
  const Hash hash = origin && !origin->is_added_by_other_program() && edits == 0
                        ? HashOf(origin->keypoints_hash, origin->descriptors_hash)
                        : HashOf(hash_keypoints_(id), edits);
  by_image_.emplace(id, hash);
  return hash;
}

ContentOrderedPair FeaturesHashes::OrderByContent(ImagePair pair) {
  Hash first_hash = Of(pair.first);
  Hash second_hash = Of(pair.second);
  const bool identical = first_hash == second_hash;
  // Two images with the same features are ordered by name, because their hashes are equal.
  const bool swapped =
      identical ? catalog_.images.at(pair.second).name < catalog_.images.at(pair.first).name
                : second_hash < first_hash;
  if (swapped) {
    std::swap(pair.first, pair.second);
    std::swap(first_hash, second_hash);
  }
  return {.first = pair.first,
          .second = pair.second,
          .features_hash = HashOf(first_hash, second_hash),
          .has_identical_features = identical};
}

ViewInputs ViewInputsOf(const Catalog& catalog, ImageId id) {
  const ImageRecord& image = catalog.images.at(id);
  const CameraRecord& camera = catalog.cameras.at(image.camera);
  const std::optional<ImageOrigin>& origin = image.origin;
  const auto background = catalog.backgrounds.find(id);
  return {.image = id,
          .camera = &camera.camera,
          .pixel_size = origin ? origin->pixel_size : 1,
          .extracted_keypoints_hash = origin ? std::optional(origin->keypoints_hash) : std::nullopt,
          .focal_trusted = camera.IsFocalTrusted(),
          .intrinsics_given = camera.focal_source == FocalSource::kUser,
          .background = background == catalog.backgrounds.end() ? nullptr : &background->second};
}

VerificationInputs::VerificationInputs(const Catalog& catalog, const ContentOrderedPair& ordered)
    : pair(ordered),
      first(ViewInputsOf(catalog, ordered.first)),
      second(ViewInputsOf(catalog, ordered.second)),
      are_copies_of_one_photo(AreCopiesOfOnePhoto(catalog, ordered)) {}

ViewInputs VerificationInputs::SecondViewForVerification() const {
  if (!are_copies_of_one_photo) return second;
  ViewInputs view = second;
  view.camera = first.camera;
  view.focal_trusted = first.focal_trusted;
  view.intrinsics_given = first.intrinsics_given;
  return view;
}

// The hash of the features covers each view's pixel size and keypoint hash, since a change to
// either counts as new features.
Hash VerificationInputs::Digest() const {
  const Hash camera_use = (are_copies_of_one_photo ? 1 : 0) << 2 * kFocalTrustLevelBits |
                          FocalTrustLevelOf(first) << kFocalTrustLevelBits |
                          FocalTrustLevelOf(second);
  // A new name can turn a pair of identical photos round.
  const bool identical_in_id_order = pair.has_identical_features && pair.first < pair.second;
  Hash digest = HashOf(pair.features_hash, identical_in_id_order, HashOfCamera(*first.camera),
                       HashOfCamera(*second.camera));
  if (first.background != nullptr || second.background != nullptr)
    digest = HashOf(digest, HashOfBackground(first), HashOfBackground(second));
  return digest ^ camera_use;
}

bool HaveSameFeaturesAndCameras(Hash digest, Hash other_digest) {
  return (digest ^ other_digest) >> kDigestCameraFlagBits == 0;
}

}  // namespace tiepoint
