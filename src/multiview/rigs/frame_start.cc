#include "multiview/rigs/frame_start.h"

#include <algorithm>
#include <map>

#include "multiview/alignment/agreeing_inliers.h"
#include "multiview/rigs/rig_frames.h"

namespace tiepoint {
namespace {

// Returns the number of inliers between the images of each frame.
std::map<std::uint32_t, std::size_t> CountInliersWithinFrames(const Scene& scene,
                                                              std::span<const ScenePair> pairs) {
  std::map<std::uint32_t, std::size_t> counts;
  for (const ScenePair& pair : pairs) {
    const std::optional<RigMembership>& first = scene.images[pair.matches.first].rig;
    const std::optional<RigMembership>& second = scene.images[pair.matches.second].rig;
    if (first && second && first->frame == second->frame)
      counts[first->frame] += pair.matches.unguided_count;
  }
  return counts;
}

}  // namespace

std::optional<Reconstruction> StartFromOneFrame(const Scene& scene,
                                                std::span<const ScenePair> pairs, int threads) {
  const auto counts = CountInliersWithinFrames(scene, pairs);
  if (counts.empty() || scene.HasKnownPoses()) return std::nullopt;
  const auto [best_frame, inliers] =
      *std::ranges::max_element(counts, {}, [](const auto& count) { return count.second; });

  Reconstruction start(scene);
  start.rig_unit = 1;
  BundleRigs& rigs = start.bundle.rigs;
  for (const SceneMount& mount : scene.mounts) {
    if (!mount.given) return std::nullopt;
    rigs.mounts.push_back({*mount.given});
  }
  // The given poses make one body of all mounts.
  rigs.frames = GroupIntoFrames(scene, std::vector<std::uint32_t>(scene.mounts.size(), 0));
  for (std::uint32_t image = 0; image < scene.images.size(); ++image) {
    const std::optional<RigMembership>& member = scene.images[image].rig;
    if (!member) continue;
    if (!scene.cameras[scene.images[image].camera].camera.focal_known) return std::nullopt;
    if (member->frame == best_frame) start.Place(image, rigs.mounts[member->mount].pose);
  }

  std::size_t agreeing = 0;
  for (const MatchedPair& pair : KeepInliersThatAgreeWithPoses(scene, pairs, start, threads))
    agreeing += pair.unguided_count;
  if (2 * agreeing <= inliers) return std::nullopt;
  return start;
}

}  // namespace tiepoint
