#pragma once

// Chooses the placed images with which another is compared, and gathers their points.

#include "multiview/adjustment/measurement_index.h"
#include "multiview/alignment/pose_matching_inputs.h"
#include "multiview/alignment/projection_search.h"

namespace tiepoint {

// Returns, for each of the `targets`, which are placed, the few other images whose points it should
// see from the most similar directions, best first. They need not be paired with it. The images in
// `barred[target]`, which ascends, are passed over.
std::vector<std::vector<std::uint32_t>> FindImagesWithSimilarViews(
    const Bundle& bundle, std::span<const std::uint32_t> targets,
    std::span<const std::vector<std::uint32_t>> barred, int threads);

// All the points that some placed images show, where a reconstruction has only a selection.
class NearbyPoints {
 public:
  // `is_source` marks those images. The scene must outlive the points.
  NearbyPoints(const Scene& scene, std::span<const ScenePair> pairs,
               const Reconstruction& reconstruction, const std::vector<bool>& is_source,
               int threads);

  // Returns how the `sources` show their points, but for those that one of the `shunned` images
  // shows too. That list ascends. A source without descriptors of this type gives nothing.
  DescribedPoints Describe(std::span<const std::uint32_t> sources,
                           std::span<const std::uint32_t> shunned, FeatureType type,
                           const DescriptorReader& read) const;

  std::vector<PointInImage> PointsShownBy(std::uint32_t source) const;

 private:
  const Scene& scene_;
  MeasuredPoints points_;
  MeasurementIndex index_;
};

}  // namespace tiepoint
