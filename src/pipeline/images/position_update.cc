#include "pipeline/images/position_update.h"

#include "database/positions.h"

namespace tiepoint {

PositionUpdate::PositionUpdate(const std::optional<ImageOrigin>& before, const ImageOrigin& now,
                               const PhotoMetadata& metadata)
    : position_(metadata.gps), orientation_(now.orientation) {
  if (!before) return;
  if (before->reading_revision > 0) {
    own_position_ = before->gps_hash;
    is_needed_ = before->gps_hash != now.gps_hash || before->orientation != now.orientation;
    return;
  }
  // Format 1 has no hash of the position, and took one without hemispheres for north and east.
  own_position_ = HashOfPosition(metadata.gps ? metadata.gps : metadata.gps_without_hemisphere);
  is_needed_ = metadata.gps_without_hemisphere || before->content_hash != now.content_hash;
}

bool PositionUpdate::MeetsForeignPrior(Connection& db, ImageId id) const {
  return HasForeignPosition(db, id, own_position_);
}

void PositionUpdate::Apply(Connection& db, ImageId id) const {
  if (is_needed_) Overwrite(db, id);
}

void PositionUpdate::Overwrite(Connection& db, ImageId id) const {
  DeletePosition(db, id);
  if (position_) AddPosition(db, id, *position_, orientation_);
}

}  // namespace tiepoint
