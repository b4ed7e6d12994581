#pragma once

// What a pair's results are made from. The same values are handed to the computation and hashed
// for its provenance, so that the two cannot differ. The hashes are stored in databases.

#include <functional>
#include <unordered_map>

#include "store/catalog.h"

namespace tiepoint {

// The inputs of matching: two images, ordered by their features so that no result depends on ids or
// names.
struct ContentOrderedPair {
  ImagePair InStoredOrder() const { return ImagePair::Of(first, second); }

  ImageId first;
  ImageId second;
  // This stands for the features of both images.
  Hash features_hash;
  bool has_identical_features;
};

// Works out the hash that stands for each image's features, and remembers it. It is for one thread.
class FeaturesHashes {
 public:
  // `hash_keypoints` is called only for an image whose features another program wrote.
  FeaturesHashes(const Catalog& catalog, std::function<Hash(ImageId)> hash_keypoints)
      : catalog_(catalog), hash_keypoints_(std::move(hash_keypoints)) {}

  Hash Of(ImageId id);

  // Forgets the hash of an image that gets new features.
  void Forget(ImageId id) { by_image_.erase(id); }

  // Orders a pair's images by their hashes.
  ContentOrderedPair OrderByContent(ImagePair pair);

 private:
  const Catalog& catalog_;
  std::function<Hash(ImageId)> hash_keypoints_;
  std::unordered_map<ImageId, Hash> by_image_;
};

// How geometry is to interpret an image's keypoints.
struct ViewInputs {
  ImageId image;
  // The camera belongs to the catalog.
  const Camera* camera;
  // This many pixels of the photo make one pixel of the image in which features were found.
  double pixel_size;
  // Keypoints with this hash are as Tiepoint found them, so their scales and angles can be used.
  std::optional<Hash> extracted_keypoints_hash;
  bool focal_trusted;
  bool intrinsics_given;
  // This belongs to the catalog, and is null if the image has no still background.
  const BackgroundRecord* background = nullptr;
};

ViewInputs ViewInputsOf(const Catalog& catalog, ImageId id);

// The inputs of verification and guided matching, besides the pair's raw matches and the options.
struct VerificationInputs {
  VerificationInputs(const Catalog& catalog, const ContentOrderedPair& ordered);

  // Returns the second view as it is verified. Two copies of a photo share the first one's camera,
  // because two focal lengths would pass for a step towards a wall.
  ViewInputs SecondViewForVerification() const;

  Hash Digest() const;

  ContentOrderedPair pair;
  ViewInputs first;
  ViewInputs second;
  bool are_copies_of_one_photo;
};

// Tells whether two digests of verification inputs have the same features and cameras. They may
// still differ in how the cameras were used, which can change a result but cannot make it wrong.
bool HaveSameFeaturesAndCameras(Hash digest, Hash other_digest);

}  // namespace tiepoint
