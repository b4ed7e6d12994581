#pragma once

#include "multiview/adjustment/reduced_system.h"

namespace tiepoint {

// Divides the unknowns of a reduced system among small groups of strongly covisible images.
struct ImageClusters {
  // This marks an image with no unknowns, and an unknown that several clusters share.
  static constexpr int kNoCluster = -1;

  // The images of a small system all form one cluster.
  explicit ImageClusters(const ReducedSystem& system);

  std::size_t size() const { return images.size(); }

  // These two have a sorted list for each cluster.
  std::vector<std::vector<std::size_t>> images;
  std::vector<std::vector<int>> unknowns;
  // These are the intrinsics of the cameras that have images in several clusters.
  std::vector<int> shared_unknowns;

  std::vector<int> cluster_of_image;
  std::vector<int> cluster_of_unknown;
  // This is each unknown's position in its cluster's list, or else in `shared_unknowns`.
  std::vector<int> position_of_unknown;
};

}  // namespace tiepoint
