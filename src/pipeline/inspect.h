#pragma once

// Answers questions about a database, and changes nothing in it.

#include <filesystem>
#include <string>
#include <vector>

#include "pipeline/overview.h"

namespace tiepoint {

struct DatabaseReport {
  Overview overview;
  std::string photo_folder;
  OptionValues options;
};

struct PairReport {
  std::string first;
  std::string second;
  int first_features = 0;
  int second_features = 0;
  bool planned = false;
  bool types_differ = false;
  PairRecord record;
  TwoViewGeometry geometry;  // From `first` to `second`; left empty in an ImageReport.
};

struct ImageReport {
  std::string name;
  int features = 0;
  std::optional<FeatureType> feature_type;
  CameraOverview camera;
  std::vector<PairReport> pairs;  // Most inliers first, then most matches.
};

DatabaseReport InspectDatabase(const std::filesystem::path& database);
ImageReport InspectImage(const std::filesystem::path& database, const std::string& name);
PairReport InspectPair(const std::filesystem::path& database, const std::string& first,
                       const std::string& second);

}  // namespace tiepoint
