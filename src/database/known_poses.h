#pragma once

// The database's copy of the poses that the user gave.

#include <map>

#include "database/images.h"
#include "tiepoint/model.h"

namespace tiepoint {

struct KnownPoseRecord {
  bool operator==(const KnownPoseRecord&) const = default;

  AbsolutePose pose;
  // These are the intrinsics that came with the pose, for the size of the image's photo.
  std::optional<Camera> camera = {};
};

using KnownPosesByImage = std::map<ImageId, KnownPoseRecord>;

// Returns the poses of the images that exist. Throws if one is damaged.
KnownPosesByImage ReadKnownPoses(Connection& db);

// Replaces all the stored poses.
void WriteKnownPoses(Connection& db, const KnownPosesByImage& poses);

Hash HashOfKnownPoses(const KnownPosesByImage& poses);

}  // namespace tiepoint
