#pragma once

#include "database/images.h"
#include "image/exif.h"

namespace tiepoint {

// What a new reading of a photo's EXIF does to its image's position prior.
class PositionUpdate {
 public:
  // `before` is empty for an image that Tiepoint has not seen.
  PositionUpdate(const std::optional<ImageOrigin>& before, const ImageOrigin& now,
                 const PhotoMetadata& metadata);

  // Tells whether the stored prior is other than the one that Tiepoint took from EXIF.
  bool MeetsForeignPrior(Connection& db, ImageId id) const;

  // Replaces the stored prior with EXIF's position only if EXIF has changed, so that a prior which
  // someone deleted stays deleted.
  void Apply(Connection& db, ImageId id) const;
  // Replaces the stored prior with EXIF's position, whether or not EXIF has changed.
  void Overwrite(Connection& db, ImageId id) const;

 private:
  std::optional<GpsFix> position_;
  int orientation_;
  Hash own_position_ = 0;
  bool is_needed_ = true;
};

}  // namespace tiepoint
