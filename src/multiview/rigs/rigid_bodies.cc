#include "multiview/rigs/rigid_bodies.h"

#include <algorithm>
#include <numeric>

namespace tiepoint {

std::vector<SharedFrames> FindSharedFrames(const PosesByMount& first, const PosesByMount& second) {
  std::vector<SharedFrames> pairs;
  for (const auto& [first_mount, first_poses] : first) {
    for (const auto& [second_mount, second_poses] : second) {
      if (first_mount == second_mount) continue;
      SharedFrames shared{first_mount, second_mount, {}};
      for (const auto& [frame, pose] : first_poses) {
        if (const auto found = second_poses.find(frame); found != second_poses.end())
          shared.poses.push_back({pose, found->second});
      }
      if (!shared.poses.empty()) pairs.push_back(std::move(shared));
    }
  }
  std::ranges::stable_sort(pairs, std::greater(),
                           [](const SharedFrames& one) { return one.poses.size(); });
  return pairs;
}

RigidBodies::RigidBodies(std::size_t mount_count) : origins_(mount_count), poses_(mount_count) {
  std::iota(origins_.begin(), origins_.end(), 0);
}

void RigidBodies::Join(std::uint32_t first, std::uint32_t second, const CameraPose& relative) {
  if (AreJoined(first, second)) return;
  const std::uint32_t old_origin = origins_[second];
  const CameraPose old_pose = poses_[second];
  const CameraPose new_pose = ComposedPose(poses_[first], relative);
  for (std::size_t mount = 0; mount < origins_.size(); ++mount) {
    if (origins_[mount] != old_origin) continue;
    origins_[mount] = origins_[first];
    poses_[mount] = ComposedPose(new_pose, PoseRelativeTo(old_pose, poses_[mount]));
  }
}

void RigidBodies::JoinThoseThatMoveTogether(
    const PosesByMount& poses, double depth, double tolerance,
    const std::function<void(const SharedFrames&, const MountFit&)>& on_fit) {
  for (const SharedFrames& shared : FindSharedFrames(poses, poses)) {
    if (shared.first_mount > shared.second_mount) continue;
    const std::optional<MountFit> fit = FitMountInOneWorld(shared.poses, depth, tolerance);
    if (!fit) continue;
    Join(shared.first_mount, shared.second_mount, fit->relative);
    if (on_fit) on_fit(shared, *fit);
  }
}

}  // namespace tiepoint
