#pragma once

#include <map>

#include "database/pairs.h"

namespace tiepoint {

// A database's cameras, images and pairs, without their blobs.
struct Records {
  std::map<CameraId, CameraRecord> cameras;
  std::map<ImageId, ImageRecord> images;
  std::map<ImagePair, PairRecord> pairs;
};

}  // namespace tiepoint
