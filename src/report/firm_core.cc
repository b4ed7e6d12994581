#include "report/firm_core.h"

#include "base/disjoint_sets.h"

namespace tiepoint::report {
namespace {

// Each core may take a pass over the whole piece, and so their number is bounded.
constexpr int kMaxCoresGrown = 16;

// Returns no image if the two of the seed share too few points.
std::vector<std::size_t> GrowCore(const ModelPoints& points, const PointsByImage& points_by_image,
                                  std::span<const std::span<const std::size_t>> frame_of_image,
                                  ImageIndexPair seed) {
  std::vector<std::size_t> core;
  std::vector<bool> is_in_core(points_by_image.size());
  const auto add = [&](std::size_t image) {
    if (!is_in_core[image]) core.push_back(image);
    is_in_core[image] = true;
  };
  add(seed.first);
  add(seed.second);
  std::vector<std::uint32_t> core_images_by_point(points.size());
  std::vector<std::size_t> core_points_by_image(points_by_image.size());
  for (std::size_t next = 0; next < core.size(); ++next) {
    for (const std::size_t image : frame_of_image[core[next]]) add(image);
    for (const std::uint32_t point : points_by_image[core[next]]) {
      if (++core_images_by_point[point] != 2) continue;
      for (const auto [image, feature] : points.ObservationsOf(point)) {
        if (++core_points_by_image[image] == kMinPointsOfFirmJoint) add(image);
      }
    }
  }
  if (core_points_by_image[seed.first] < kMinPointsOfFirmJoint) core.clear();
  return core;
}

}  // namespace

PointsByImage IndexPointsByImage(const ModelPoints& points, std::size_t image_count) {
  PointsByImage points_by_image(image_count);
  for (std::uint32_t point = 0; point < points.size(); ++point) {
    for (const PointObservation observation : points.ObservationsOf(point))
      points_by_image[observation.image].push_back(point);
  }
  return points_by_image;
}

std::vector<std::size_t> FindFirmCore(const ModelPoints& points,
                                      const PointsByImage& points_by_image,
                                      std::span<const ImageIndexPair> firm_pairs,
                                      std::span<const std::vector<std::size_t>> rigid_frames) {
  std::vector<std::size_t> largest;
  std::vector<bool> is_in_a_core(points_by_image.size());
  DisjointSets connected(points_by_image.size());
  for (const auto& [first, second] : firm_pairs) connected.Join(first, second);
  std::vector<std::span<const std::size_t>> frame_of_image(points_by_image.size());
  for (const std::vector<std::size_t>& frame : rigid_frames) {
    for (const std::size_t image : frame) {
      frame_of_image[image] = frame;
      connected.Join(frame[0], image);
    }
  }
  int grown = 0;
  for (const ImageIndexPair& seed : firm_pairs) {
    if (is_in_a_core[seed.first] && is_in_a_core[seed.second]) continue;
    std::vector<std::size_t> core = GrowCore(points, points_by_image, frame_of_image, seed);
    std::erase_if(core, [&](std::size_t image) {
      return connected.Root(image) != connected.Root(seed.first);
    });
    for (const std::size_t image : core) is_in_a_core[image] = true;
    if (core.size() > largest.size()) largest = std::move(core);
    if (++grown == kMaxCoresGrown) break;
  }
  return largest;
}

}  // namespace tiepoint::report
