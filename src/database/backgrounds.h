#pragma once

// The stored still backgrounds: which features of an image lie behind an object that turns.

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "database/images.h"

namespace tiepoint {

// The still background of one image.
struct BackgroundRecord {
  bool operator==(const BackgroundRecord&) const = default;

  // The flags hold only for keypoints with this hash.
  Hash keypoints_hash = 0;
  // This has a 1 for each keypoint on the background, and a 0 for each other.
  std::vector<std::uint8_t> is_on_background = {};
  // This is the hash of the two fields above, kept because each of the image's pairs asks for it.
  Hash hash = 0;
};

BackgroundRecord MakeBackgroundRecord(Hash keypoints_hash,
                                      std::vector<std::uint8_t> is_on_background);

// Only the images that have a still background are listed.
using BackgroundsByImage = std::map<ImageId, BackgroundRecord>;

BackgroundsByImage ReadBackgrounds(Connection& db);

// Replaces all the stored backgrounds, and stores the digest of what they were made from.
void WriteBackgrounds(Connection& db, const BackgroundsByImage& backgrounds, Hash digest);

std::optional<Hash> ReadBackgroundsDigest(Connection& db);

}  // namespace tiepoint
