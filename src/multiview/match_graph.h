#pragma once

// The match graph has a node for each feature of each image, and a link for each inlier. Tracks are
// built from it, and tie points are selected from those.

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "tiepoint/camera.h"
#include "tiepoint/features.h"

namespace tiepoint {

// Numbers the features of all images in one sequence, image after image.
using FeatureId = std::uint32_t;

// An image is divided into this many cells along each side, whatever its shape.
constexpr int kGridCellsAcross = 16;
constexpr int kGridCellsPerImage = kGridCellsAcross * kGridCellsAcross;

// What tracks and their selection need to know of a feature.
struct FeatureSummary {
  // This is the grid cell that holds the feature, counting row by row.
  std::uint8_t cell = 0;
  // This is the keypoint's scale, in sixteenths of a pixel of the working image, up to 255.
  std::uint8_t scale = 0;
  // A detector gives a keypoint with several orientations a feature for each, one after the other.
  // This marks all but the first of those, since they are one point of the image.
  bool repeats_position : 1 = false;
  // This marks every feature of a spherical photo, whose grid wraps round.
  bool is_on_sphere : 1 = false;
};

constexpr double kFeatureScaleStepsPerPixel = 16;

// Summarises the keypoints of an image from this camera. `pixel_size` pixels of it make one pixel
// of the working image.
std::vector<FeatureSummary> SummarizeKeypoints(std::span<const Keypoint> keypoints,
                                               const Camera& camera, double pixel_size);

// The inliers between two images, which are numbered from 0. The first has the lower number.
struct MatchedPair {
  std::span<const Match> UnguidedInliers() const {
    return std::span(inliers).first(unguided_count);
  }

  // Keeps the inliers for which `is_kept(inlier)` is true. It is called once for each, in order.
  template <class Predicate>
  void KeepInliersIf(Predicate is_kept) {
    std::size_t kept = 0;
    std::size_t kept_unguided = 0;
    for (std::size_t i = 0; i < inliers.size(); ++i) {
      if (!is_kept(inliers[i])) continue;
      inliers[kept++] = inliers[i];
      if (i < unguided_count) ++kept_unguided;
    }
    inliers.resize(kept);
    unguided_count = kept_unguided;
  }

  std::uint32_t first = 0;
  std::uint32_t second = 0;
  Matches inliers = {};
  // The first this many inliers passed the ratio test against the whole image, and the others are
  // guided matches. The number is also the pair's strength.
  std::size_t unguided_count = 0;
};

// Returns at most `count` of a pair's unguided inliers, evenly spread through the list. A pair that
// has only guided inliers gives a sample of those.
Matches SampleUnguidedInliers(const MatchedPair& pair, std::size_t count);

// Wherever two pairs tie, that of the earlier images wins, so the images' order is part of the
// value.
class MatchGraph {
 public:
  // `images` has the features of each image, and the inliers must index those. Throws if there are
  // more features than a FeatureId can number.
  MatchGraph(std::vector<std::vector<FeatureSummary>> images, std::vector<MatchedPair> pairs);

  std::size_t image_count() const { return images_.size(); }
  std::size_t feature_count() const { return first_features_.back(); }
  std::span<const FeatureSummary> FeaturesOf(std::size_t image) const { return images_[image]; }
  // Returns the pairs, strongest first.
  const std::vector<MatchedPair>& pairs() const { return pairs_; }

  std::size_t CountInliers() const;

  // Returns the strength of each image's strongest pair.
  std::vector<std::size_t> MostUnguidedInliersByImage() const;

  // Returns the id of the feature that has this index within its image.
  FeatureId IdOf(std::size_t image, std::uint32_t index) const {
    return first_features_[image] + index;
  }

  // Returns the number of features at a keypoint, given the index of its first.
  std::uint32_t CountOrientations(std::size_t image, std::uint32_t index) const {
    const std::span<const FeatureSummary> features = FeaturesOf(image);
    std::uint32_t end = index + 1;
    while (end < features.size() && features[end].repeats_position) ++end;
    return end - index;
  }

  // Removes the pairs for which `is_removed(pair)` is true.
  template <class Predicate>
  void ErasePairsIf(Predicate is_removed) {
    std::erase_if(pairs_, is_removed);
  }

  // Calls `edit(pair)` for each pair, which may remove inliers.
  template <class Edit>
  void EditPairs(Edit edit) {
    for (MatchedPair& pair : pairs_) edit(pair);
    SortPairs();
  }

  // Gives up the pairs, so that their inliers can be changed without a copy. The features stay.
  std::vector<MatchedPair> TakePairs() { return std::exchange(pairs_, {}); }

 private:
  void SortPairs();

  std::vector<std::vector<FeatureSummary>> images_;
  std::vector<FeatureId> first_features_;
  std::vector<MatchedPair> pairs_;
};

}  // namespace tiepoint
