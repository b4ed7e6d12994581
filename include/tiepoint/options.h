#pragma once

#include <cstdint>
#include <optional>

#include "tiepoint/api.h"
#include "tiepoint/features.h"

namespace tiepoint {

// The options of the three stages in stages.h. docs/options.md gives their ranges. Each Validate()
// throws an OptionError that names the option, its value and the constraint that it breaks.

// How a SIFT descriptor is normalised. kL1Root is RootSIFT, which is COLMAP's default, and kL2 is
// Lowe's original.
enum class Normalization : std::uint8_t { kL1Root, kL2 };

// The options of feature extraction.
struct FeatureOptions {
  FeatureType features = FeatureType::kSift;
  // An image keeps exactly this many of its highest-ranked features, or all if it has fewer.
  int max_features = 11500;
  // A larger image is first shrunk to this long side, in pixels. Keypoints are still given in the
  // pixels of the full-size image.
  int max_image_size = 3200;
  // This many octaves of the scale space are searched.
  int octaves = 4;
  // If this is true, features are not turned to their dominant gradient, so they match only between
  // images that are the same way up.
  bool upright = false;

  // The next options apply to SIFT alone.

  // This many levels of the scale space are searched in each octave.
  int levels = 3;
  // The search begins at this octave. -1, -2 and -3 upsample the image by 2, 4 and 8, and a value
  // above 0 downsamples it.
  int first_octave = -1;
  // This is the sigma of each octave's first level, in that octave's pixels.
  double initial_blur = 1.6;
  // A keypoint needs at least this difference of Gaussians, for pixel values from 0 to 1. No value
  // means `auto`: 0.02 / 3, and less in an image that has few features at that threshold.
  std::optional<double> peak_threshold = std::nullopt;
  // A keypoint is dropped as lying on an edge if its principal curvatures differ by a larger ratio.
  double edge_threshold = 10;
  // A keypoint is dropped if its sigma is below this, in pixels of the full-size image.
  double min_scale = 0;
  Normalization normalization = Normalization::kL1Root;

  // The next options apply to SURF alone.

  // Each octave has this many filter sizes. All but the smallest and the largest are searched.
  int intervals = 4;
  // This is the distance in pixels between the first octave's samples. It doubles with each octave.
  int sampling_step = 1;
  // A keypoint needs at least this determinant of the Hessian, for pixel values from 0 to 1.
  double hessian_threshold = 1e-5;

  TIEPOINT_API void Validate() const;
};

// The options of descriptor matching. The distance between two descriptors is the angle between
// them, in radians.
struct MatchOptions {
  // The descriptors of a match may be at most this far apart.
  double max_distance = 0.7;
  // In Lowe's ratio test, the nearest descriptor must be closer than this share of the distance to
  // the second nearest.
  double ratio = 0.8;
  // If this is true, the search from the second image must pass the same tests and find the same
  // match.
  bool cross_check = true;
  // A pair keeps at most this many matches, those with the best ratios. 0 keeps all.
  int max_matches = 0;

  TIEPOINT_API void Validate() const;
};

// The options of two-view verification.
struct VerifyOptions {
  // This is the error threshold from which verification starts, in the keypoints' pixels. It is not
  // a strict bound: inliers of a model that fits closely are kept only to half of it, and matches
  // at the rim of a poorly known lens may be kept beyond it.
  double max_error = 4;
  // A pair with fewer inliers is rejected.
  int min_inliers = 15;
  // This seeds RANSAC's sampling. Equal inputs and seeds give equal results.
  std::uint64_t seed = 0;
  // If this is above 0, a match is dropped unless its two keypoints lie further apart than this, in
  // pixels of the full-size images.
  double min_motion = 0;

  TIEPOINT_API void Validate() const;
};

}  // namespace tiepoint
