#pragma once

#include <functional>
#include <map>

#include "multiview/rigs/mount_fit.h"
#include "multiview/rigs/rig_layout.h"

namespace tiepoint {

// The poses of a rig's images, by mount and then by frame.
using PosesByMount = std::map<std::uint32_t, std::map<std::uint32_t, CameraPose>>;

// Two mounts, with their poses in the frames in which both have one.
struct SharedFrames {
  std::uint32_t first_mount;
  std::uint32_t second_mount;
  std::vector<PosesInFrame> poses;
};

// Returns each mount of `first` with each other one of `second` that shares a frame with it, those
// that share the most first.
std::vector<SharedFrames> FindSharedFrames(const PosesByMount& first, const PosesByMount& second);

// The sets of mounts whose poses relative to each other are known. At first each mount is alone.
class RigidBodies {
 public:
  explicit RigidBodies(std::size_t mount_count);

  // Returns the mount in whose coordinates this one's body is given.
  std::uint32_t OriginOf(std::uint32_t mount) const { return origins_[mount]; }
  const CameraPose& PoseOf(std::uint32_t mount) const { return poses_[mount]; }

  bool AreJoined(std::uint32_t a, std::uint32_t b) const { return origins_[a] == origins_[b]; }

  // Makes the body of `second` part of that of `first`. `relative` is the pose of `second` relative
  // to `first`.
  void Join(std::uint32_t first, std::uint32_t second, const CameraPose& relative);

  // Joins the mounts that keep their relative pose in most of their shared frames, as
  // FitMountInOneWorld() judges that. `on_fit` is told of each such pair, even within one body.
  void JoinThoseThatMoveTogether(
      const PosesByMount& poses, double depth, double tolerance,
      const std::function<void(const SharedFrames&, const MountFit&)>& on_fit = {});

 private:
  std::vector<std::uint32_t> origins_;
  std::vector<CameraPose> poses_;
};

}  // namespace tiepoint
