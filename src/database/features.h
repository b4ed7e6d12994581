#pragma once

#include "database/images.h"
#include "database/keypoint_blob.h"

namespace tiepoint {

void WriteFeatures(Connection& db, ImageId id, const KeypointBlob& keypoints,
                   const Descriptors& descriptors);

// Both are empty if the image has no row, and the descriptors if they are of another type.
KeypointBlob ReadKeypoints(Connection& db, ImageId id);
Descriptors ReadDescriptors(Connection& db, ImageId id);

inline Features ReadFeatures(Connection& db, ImageId id) {
  return {ToKeypoints(ReadKeypoints(db, id)), ReadDescriptors(db, id)};
}

}  // namespace tiepoint
