#pragma once

// Cameras number their files from 1 again and again, so a name does not tell which photo it is.

#include "pipeline/images/compare_stage.h"

namespace tiepoint {

enum class Shoot : std::uint8_t {
  kSame,          // A forced job takes any photos for those of the database's shoot.
  kSecondFolder,  // The job only adds photos, and none of these would replace an image.
};

// Throws if the photos are of another shoot than the database's images, and would replace them.
Shoot IdentifyShoot(Job& job, const std::vector<ComparedPhoto>& photos);

}  // namespace tiepoint
