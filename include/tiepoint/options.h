#pragma once

#include <cstdint>

#include "tiepoint/api.h"
#include "tiepoint/features.h"

namespace tiepoint {

// Each Validate() throws an OptionError that names the option, its value and the constraint.

enum class Normalization : std::uint8_t { kL1Root, kL2 };

struct FeatureOptions {
  FeatureType features = FeatureType::kSift;
  int max_features = 11500;   // Exact.
  int max_image_size = 3200;  // Larger images are shrunk to this long side first.
  int octaves = 4;
  bool upright = false;

  // SIFT alone.
  int levels = 3;                    // Per octave.
  int first_octave = -1;             // -1, -2 and -3 upsample by 2, 4 and 8; above 0 downsamples.
  double initial_blur = 1.6;         // Sigma of each octave's first level, in its own pixels.
  double peak_threshold = 0.02 / 3;  // Least difference of Gaussians, for pixels from 0 to 1.
  double edge_threshold = 10;        // Largest ratio of principal curvatures.
  double min_scale = 0;              // Least sigma, in pixels of the full-size image.
  Normalization normalization = Normalization::kL1Root;

  // SURF alone.
  int intervals = 4;                // Filter sizes per octave; all but the outer two are searched.
  int sampling_step = 1;            // In pixels, in the first octave; it doubles with each.
  double hessian_threshold = 1e-5;  // Least determinant, for pixels from 0 to 1.

  TIEPOINT_API void Validate() const;
};

// The distance between two descriptors is the angle between them, in radians.
struct MatchOptions {
  double max_distance = 0.7;
  double ratio = 0.8;       // The nearest must be closer than this share of the second nearest.
  bool cross_check = true;  // The reverse search must pass too, and agree.
  int max_matches = 0;      // Keeps the best ratios; 0 keeps all.

  TIEPOINT_API void Validate() const;
};

struct VerifyOptions {
  double max_error = 4;  // Of an inlier, in the keypoints' pixels.
  int min_inliers = 15;
  std::uint64_t seed = 0;

  TIEPOINT_API void Validate() const;
};

}  // namespace tiepoint
