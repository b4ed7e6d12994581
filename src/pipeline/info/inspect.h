#pragma once

// Answers questions about a database, and changes nothing in it.

#include <filesystem>
#include <string>
#include <variant>
#include <vector>

#include "base/pose_prior.h"
#include "base/rigs.h"
#include "pipeline/info/overview.h"
#include "store/published_tracks.h"

namespace tiepoint {

// A database's tracks or, if a damaged row keeps them from being built, the error.
struct TracksOrError {
  std::optional<TrackStatistics> statistics = {};
  std::string error = {};
};

// A rig of several cameras.
struct RigOverview {
  std::int64_t id = 0;
  Rig rig;
  std::size_t frames = 0;
};

struct DatabaseReport {
  DatabaseOverview overview;
  std::string photo_folder;
  OptionValues options;
  TracksOrError tracks;
  // This has the coverage of each image in `tracks`, in natural name order.
  std::vector<std::pair<std::string, double>> coverage_by_name;
  // These count the names of an image list that was given in memory, and the images with known
  // poses.
  std::size_t listed_photos = 0;
  std::size_t known_poses = 0;
  // These count the pairs in the database's copies of the two lists.
  std::size_t listed_to_exclude = 0;
  std::size_t listed_to_keep = 0;
  // These count the images that have a GPS position, and those of them that have its accuracy too.
  std::size_t images_with_gps = 0;
  std::size_t images_with_gps_accuracy = 0;
  std::vector<RigOverview> rigs = {};
};

struct PairReport {
  std::string first;
  std::string second;
  int first_features = 0;
  int second_features = 0;
  bool planned = false;
  bool feature_types_differ = false;
  bool left_out = false;
  bool is_kept = false;
  PairRecord record;
  // This runs from `first` to `second`. It is left empty in an ImageReport.
  TwoViewGeometry geometry;
};

struct ImageReport {
  std::string name;
  int features = 0;
  std::optional<FeatureType> feature_type;
  CameraOverview camera;
  // This is empty if the tracks cannot be built.
  std::optional<ImageTrackStatistics> tracks;
  // These are sorted by falling number of inliers, and then of raw matches.
  std::vector<PairReport> pairs;
  PosePrior prior = {};
};

// Reports on the whole database if there are no names, on an image for one name, and on a pair for
// two.
std::variant<DatabaseReport, ImageReport, PairReport> InspectDatabase(
    const std::filesystem::path& path, const std::vector<std::string>& names);

}  // namespace tiepoint
