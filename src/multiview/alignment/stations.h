#pragma once

#include "multiview/adjustment/measurement_index.h"
#include "multiview/alignment/reconstruction.h"
#include "multiview/biconnected_blocks.h"

namespace tiepoint {

// Any two centres within this radius are too close to triangulate a point at the median depth.
constexpr double kStationRadiusPerDepth = kMinParallaxRadians / 2;

// A station is a spot from which one or more images were taken, such as the copies of a photo, a
// burst or a panorama. Those images give no depth among themselves, and so are one witness.
struct StationGraph {
  // A station has the number of its first image.
  std::vector<std::uint32_t> station_of_image;
  // These join the stations that have points in common, and count those.
  std::vector<WeightedLink> links;
};

// `index` must be that of the bundle's tracks. The pairs of images in `refuted`, which ascends,
// give no links.
StationGraph FindStations(const Bundle& bundle, const MeasurementIndex& index,
                          std::span<const std::pair<std::uint32_t, std::uint32_t>> refuted,
                          int threads);

// Returns the median distance from an image's centre to its points, or 0 if it has none.
double MedianDepthOf(const Bundle& bundle, const MeasurementIndex& index, std::size_t image);

// Returns the median distance from a point to the first image that shows it, or 0 if there is none.
double MedianDepthOfPoints(const Bundle& bundle);

}  // namespace tiepoint
