#include "pipeline/images/position_update.h"

namespace tiepoint {

PositionUpdate PositionUpdateFor(const std::optional<ImageOrigin>& before, const ImageOrigin& now,
                                 const PhotoMetadata& metadata) {
  PositionUpdate update{.prior = {metadata.gps, now.position_std_m, now.gravity},
                        .exif_orientation = now.orientation};
  bool has_changed = true;
  if (before && before->decoder_revision > 0) {
    update.stored_exif_position_hash = before->gps_hash;
    update.stored_position_std_m = before->position_std_m;
    has_changed = before->gps_hash != now.gps_hash || before->orientation != now.orientation ||
                  before->position_std_m != now.position_std_m || before->gravity != now.gravity;
  } else if (before) {
    // Format 1 has no hash of the position, and took one without hemispheres for north and east.
    update.stored_exif_position_hash =
        HashOfPosition(metadata.gps ? metadata.gps : metadata.gps_without_hemisphere);
    has_changed = metadata.gps_without_hemisphere || before->content_hash != now.content_hash;
  }
  if (has_changed) update.replaces = PositionUpdate::Replaces::kPriorFromExif;
  return update;
}

}  // namespace tiepoint
