#include "multiview/rigs/rig_frames.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

namespace tiepoint {

std::vector<std::vector<MountedImage>> GroupIntoFrames(
    const Scene& scene, std::span<const std::uint32_t> body_of_mount) {
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::vector<MountedImage>> by_frame_and_body;
  for (std::uint32_t image = 0; image < scene.images.size(); ++image) {
    if (const std::optional<RigMembership>& member = scene.images[image].rig) {
      by_frame_and_body[{member->frame, body_of_mount[member->mount]}].push_back(
          {image, member->mount});
    }
  }
  std::vector<std::vector<MountedImage>> frames;
  for (auto& [key, images] : by_frame_and_body) {
    if (images.size() > 1) frames.push_back(std::move(images));
  }
  return frames;
}

void CompleteFrames(Reconstruction& reconstruction) {
  const Bundle& bundle = reconstruction.bundle;
  if (bundle.rigs.frames.empty()) return;
  std::vector<std::size_t> point_counts(bundle.images.size());
  for (const Measurement& one : bundle.points.tracks.measurements) ++point_counts[one.image];
  const auto is_held = [&](MountedImage one) {
    return bundle.images[one.image].freedom == PoseFreedom::kFixed;
  };
  for (const std::vector<MountedImage>& frame : bundle.rigs.frames) {
    const MountedImage leader = std::ranges::max(frame, {}, [&](MountedImage one) {
      return std::tuple(reconstruction.IsPlaced(one.image), is_held(one), point_counts[one.image]);
    });
    if (!reconstruction.IsPlaced(leader.image)) continue;
    for (const MountedImage one : frame) {
      if (one.image != leader.image && !is_held(one))
        reconstruction.Place(one.image,
                             bundle.rigs.PoseOfMate(one, leader, bundle.images[leader.image].pose));
    }
  }
}

void DetachFromFrame(std::uint32_t image, BundleRigs& rigs) {
  for (std::vector<MountedImage>& frame : rigs.frames)
    std::erase_if(frame, [&](MountedImage one) { return one.image == image; });
  std::erase_if(rigs.frames, [](const auto& frame) { return frame.size() < 2; });
}

void LinkStationsOfFrames(const Reconstruction& reconstruction, StationGraph& stations) {
  if (reconstruction.bundle.rigs.frames.empty()) return;
  std::set<std::pair<std::uint32_t, std::uint32_t>> linked;
  for (const WeightedLink& link : stations.links) linked.emplace(link.first, link.second);
  // An image without points holds nothing, and would make a ring of any frame of three.
  std::vector<bool> has_points(stations.station_of_image.size());
  for (const Measurement& one : reconstruction.bundle.points.tracks.measurements)
    has_points[one.image] = true;
  for (const std::vector<MountedImage>& frame : reconstruction.bundle.rigs.frames) {
    for (const MountedImage a : frame) {
      for (const MountedImage b : frame) {
        const std::uint32_t first = stations.station_of_image[a.image];
        const std::uint32_t second = stations.station_of_image[b.image];
        if (first < second && has_points[a.image] && has_points[b.image] &&
            linked.emplace(first, second).second)
          stations.links.push_back({first, second, 1});
      }
    }
  }
}

}  // namespace tiepoint
