#include "pipeline/scene/pair_inputs.h"

namespace tiepoint {
namespace {

// The trust in each camera changes two of the hash's lowest bits, and no others.
constexpr int kTrustBits = 2;

Hash TrustIn(const CameraRecord& record) {
  return (record.IsFocalTrusted() ? 1 : 0) + (record.focal_source == FocalSource::kUser ? 1 : 0);
}

}  // namespace

Hash FeatureIdentityOf(const ImageRecord& image, const std::function<Hash()>& keypoints_hash) {
  const std::optional<ImageOrigin>& origin = image.origin;
  if (origin && !origin->adopted() && origin->feature_edits == 0)
    return HashOf(origin->keypoints_hash, origin->descriptors_hash);
  return HashOf(keypoints_hash(), origin ? origin->feature_edits : 0);
}

OrderedPair OrderByContent(const Scene& scene, ImagePair pair, Hash first, Hash second) {
  const bool identical = first == second;
  // Two images with the same features are ordered by name, because their hashes are equal.
  const bool swapped = identical
                           ? scene.images.at(pair.second).name < scene.images.at(pair.first).name
                           : second < first;
  if (swapped) return {pair.second, pair.first, HashOf(second, first), identical};
  return {pair.first, pair.second, HashOf(first, second), identical};
}

Hash VerificationInputs(const Scene& scene, const OrderedPair& pair) {
  const CameraRecord& first = scene.cameras.at(scene.images.at(pair.first).camera);
  const CameraRecord& second = scene.cameras.at(scene.images.at(pair.second).camera);
  const Hash trust = TrustIn(first) << kTrustBits | TrustIn(second);
  // A new name can turn a pair of identical photos round.
  return HashOf(pair.features, pair.identical && pair.first < pair.second,
                HashOfCamera(first.camera), HashOfCamera(second.camera)) ^
         trust;
}

bool HaveSameFeaturesAndCameras(Hash inputs, Hash other_inputs) {
  return (inputs ^ other_inputs) >> 2 * kTrustBits == 0;
}

}  // namespace tiepoint
