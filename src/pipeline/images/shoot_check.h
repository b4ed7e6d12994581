#pragma once

// Tells whether some photos are of the shoot that a database was made from. Cameras number
// their files from 1 again and again, so a name does not tell which photo it is.

#include "pipeline/images/find_stage.h"
#include "pipeline/images/photo_identity.h"

namespace tiepoint {

enum class ShootMatch : std::uint8_t {
  kSame,
  // The photos come from another folder than the stored images, and replace none of them.
  kAdditionalFolder,
};

struct ShootCheckInputs {
  PhotoLocation folder;
  // A changed photo is recognised by extracting features with these options and matching them.
  FeatureOptions feature_options = {};
  // With this, the images of other photos stay as they are, so a second folder is no mistake.
  bool only_adds_photos = false;
  // With this, the images of missing photos will be removed, so a mistake costs more.
  bool prunes_missing = false;
};

// Throws if the photos are of another shoot than the database's images, and would replace
// them.
ShootMatch CheckSameShoot(const ShootCheckInputs& inputs, std::span<const IdentifiedPhoto> photos,
                          Store& store, Runtime& runtime);

}  // namespace tiepoint
