#pragma once

// The hashes that stand for what a pair's results were made from.

#include <functional>

#include "pipeline/scene/scene.h"

namespace tiepoint {

// Stands for an image's features. `keypoints_hash` is called only if another program wrote them.
Hash FeatureIdentityOf(const ImageRecord& image, const std::function<Hash()>& keypoints_hash);

// A pair whose images are ordered by their content, so that no result depends on ids or names.
struct OrderedPair {
  ImageId first;
  ImageId second;
  Hash features;   // Stands for the two feature sets.
  bool identical;  // Whether the two feature sets are equal.
};

// The hashes are the feature identities of the pair's two images.
OrderedPair OrderByContent(const Scene& scene, ImagePair pair, Hash first, Hash second);

// Stands for what a pair's geometry is a function of, besides its matches and the options.
Hash VerificationInputs(const Scene& scene, const OrderedPair& pair);

// Tells whether two such hashes are of the same features and cameras. They may still differ in how
// far the cameras were trusted, which can change a result but cannot make it wrong.
bool HaveSameFeaturesAndCameras(Hash inputs, Hash other_inputs);

}  // namespace tiepoint
