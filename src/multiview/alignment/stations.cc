#include "multiview/alignment/stations.h"

#include <algorithm>
#include <numeric>

#include "base/median.h"
#include "base/openmp_for.h"
#include "multiview/alignment/reconstruction.h"

namespace tiepoint {
namespace {

// Fewer points than this between two images can be chance matches along an epipolar line.
constexpr std::uint32_t kMinPointsOfCovisibleImages = 3;

// Distances count from a station's first image, so that slow video does not chain into one station.
std::vector<std::uint32_t> AssignStations(const Bundle& bundle, const MeasurementIndex& index,
                                          std::span<const std::vector<Covisibility>> covisible,
                                          int threads) {
  std::vector<double> depths(index.image_count());
  OpenMpParallelFor(depths.size(), threads, [&](std::size_t image) {
    depths[image] = MedianDepthOf(bundle, index, image);
  });
  std::vector<std::uint32_t> stations(index.image_count());
  std::iota(stations.begin(), stations.end(), 0);
  for (std::uint32_t image = 0; image < stations.size(); ++image) {
    const std::uint32_t station = stations[image];
    for (const auto [other, points] : covisible[image]) {
      const double distance =
          (bundle.images[other].pose.centre - bundle.images[station].pose.centre).norm();
      if (stations[other] == other && distance < kStationRadiusPerDepth * depths[station])
        stations[other] = station;
    }
  }
  return stations;
}

}  // namespace

double MedianDepthOf(const Bundle& bundle, const MeasurementIndex& index, std::size_t image) {
  std::vector<double> depths;
  depths.reserve(index[image].size());
  for (const MeasurementIndex::Entry& entry : index[image])
    depths.push_back(
        (bundle.points.positions[entry.track] - bundle.images[image].pose.centre).norm());
  return MedianOrZero(std::move(depths));
}

double MedianDepthOfPoints(const Bundle& bundle) {
  std::vector<double> depths;
  for (std::size_t point = 0; point < bundle.points.size(); ++point) {
    const CameraPose& pose = bundle.images[bundle.points.tracks[point][0].image].pose;
    depths.push_back((bundle.points.positions[point] - pose.centre).norm());
  }
  return MedianOrZero(std::move(depths));
}

StationGraph FindStations(const Bundle& bundle, const MeasurementIndex& index,
                          std::span<const std::pair<std::uint32_t, std::uint32_t>> refuted,
                          int threads) {
  const std::vector<std::vector<Covisibility>> covisible =
      FindCovisibleImages(bundle.points.tracks, index, threads);
  StationGraph graph{AssignStations(bundle, index, covisible, threads), {}};
  for (std::uint32_t image = 0; image < covisible.size(); ++image) {
    for (const auto [other, points] : covisible[image]) {
      const auto [first, second] =
          std::minmax(graph.station_of_image[image], graph.station_of_image[other]);
      if (first != second && points >= kMinPointsOfCovisibleImages &&
          !std::ranges::binary_search(refuted, std::pair(image, other))) {
        graph.links.push_back({first, second, points});
      }
    }
  }
  // Of several links between two stations, the heaviest stands for all.
  const auto ends = [](const WeightedLink& link) { return std::pair(link.first, link.second); };
  std::ranges::sort(graph.links, std::greater(),
                    [&](const WeightedLink& link) { return std::pair(ends(link), link.weight); });
  graph.links.erase(std::ranges::unique(graph.links, {}, ends).begin(), graph.links.end());
  return graph;
}

}  // namespace tiepoint
