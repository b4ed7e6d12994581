#pragma once

#include <map>
#include <string>
#include <vector>

#include "store/catalog.h"

namespace tiepoint {

struct CameraOverview {
  CameraId id = 0;
  std::string model;
  Camera camera;
  FocalSource focal_source = FocalSource::kGuess;
  std::size_t images = 0;
};

// What a database holds.
struct DatabaseOverview {
  std::size_t images = 0;
  std::size_t features = 0;
  std::map<FeatureType, std::size_t> images_by_feature_type;
  std::size_t images_masked = 0;
  // These images show an object that turns before a still background, which their pairs ignore.
  std::size_t images_with_still_background = 0;
  // These images have no features. This and the other lists of names are in natural order.
  std::vector<std::string> images_without_features;
  // EXIF says that these photos are to be mirrored for display.
  std::vector<std::string> images_mirrored_by_exif;
  // Each of these lists names copies of one file.
  std::vector<std::vector<std::string>> duplicate_photo_sets;
  std::vector<std::string> left_out;
  std::vector<CameraOverview> cameras;
  std::size_t pairs_planned = 0;
  std::size_t pairs_matched = 0;
  std::size_t pairs_verified = 0;
  // This many of the verified pairs are disputed.
  std::size_t pairs_disputed = 0;
  std::size_t pairs_outdated = 0;
  std::map<PairOutcome, std::size_t> pairs_rejected;
  // An interrupted job has verified this many of the pairs, but not published them.
  std::size_t pairs_awaiting_publishing = 0;
  std::size_t verified_inliers = 0;
  std::size_t published_inliers = 0;
  // These are the connected components of the view graph that have several images, largest first.
  std::vector<std::vector<std::string>> connected_components;
  // These images are in no verified pair.
  std::vector<std::string> images_in_no_verified_pair;
};

DatabaseOverview OverviewOf(const Catalog& catalog);

}  // namespace tiepoint
