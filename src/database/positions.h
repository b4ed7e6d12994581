#pragma once

// GPS positions. COLMAP 3.8 keeps them in `images`, 3.13 in `pose_priors` by image, and 4 there by
// sensor and datum. A file gets each form that it has the columns for.

#include <array>

#include "base/pose_prior.h"
#include "database/images.h"

namespace tiepoint {

// Stores the prior of an image that is stored and has none yet, if it has a position. If it has no
// gravity, that follows from `orientation`, which is EXIF's code.
void AddPosePrior(Connection& db, ImageId id, const PosePrior& prior, int orientation);

// Removes the position, and with it any stored model that has the image.
void DeletePosition(Connection& db, ImageId id);

// Removes the position from a database that has only COLMAP's tables.
void DeletePositionFromColmapTables(Connection& db, ImageId id);

// Makes the image's position prior refer to the camera that the image has moved to.
void SetCameraOfPositionPrior(Connection& db, ImageId id, CameraId camera);

std::optional<GpsFix> ReadPosition(Connection& db, ImageId id);

// Returns the same position, with what `pose_priors` has of its accuracy and of gravity.
PosePrior ReadPosePrior(Connection& db, ImageId id);

// Returns a position that another program stored in a Cartesian frame of its own.
std::optional<std::array<double, 3>> ReadCartesianPosition(Connection& db, ImageId id);

// Returns a hash of the position, or 0 if there is none.
Hash HashOfPosition(const std::optional<GpsFix>& position);

// Tells whether the image has a prior other than what AddPosePrior() writes for the position that
// has this hash and these standard deviations, such as a surveyed one.
bool HasForeignPosition(Connection& db, ImageId id, Hash own_position,
                        const std::optional<std::array<double, 3>>& own_std_m);

// What a new reading of a photo's tags does to its image's position prior.
struct PositionUpdate {
  enum class Replaces : std::uint8_t {
    kNothing,
    // It replaces a prior only if that is the one which Tiepoint took from EXIF earlier.
    kPriorFromExif,
    kAnyPrior,
  };

  Replaces replaces = Replaces::kNothing;
  PosePrior prior = {};
  int exif_orientation = 1;
  // This is the hash of the position that Tiepoint took from EXIF earlier, or 0 if there was none.
  Hash stored_exif_position_hash = 0;
  // These are the standard deviations that came with that position.
  std::optional<std::array<double, 3>> stored_position_std_m = {};
};

void UpdatePosition(Connection& db, ImageId id, const PositionUpdate& update);

// Gives each row of `pose_priors` the form that it lacks, if the table has the columns for both.
void FillPosePriorColumnsOfAllVersions(Connection& db);

}  // namespace tiepoint
