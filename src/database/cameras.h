#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/hash.h"
#include "database/settings.h"
#include "tiepoint/camera.h"

namespace tiepoint {

using CameraId = std::int64_t;

enum class FocalSource : std::uint8_t { kGuess, kExif, kUser, kMatches };

std::string_view Name(FocalSource source);

struct CameraRecord {
  // Tells whether the focal length was measured, and not just read from EXIF or guessed.
  bool IsFocalTrusted() const {
    return focal_source == FocalSource::kUser || focal_source == FocalSource::kMatches ||
           exif_confirmed;
  }

  Camera camera;
  FocalSource focal_source = FocalSource::kGuess;
  bool exif_confirmed = false;  // The source is EXIF, and the matches bear it out.
  bool foreign = false;         // Written or changed by another program, and so never changed here.
  bool shares_rig = false;

  std::string identity;  // What photos that share it have in common.
  std::vector<double> prior_params;
  FocalSource prior_source = FocalSource::kGuess;
  std::optional<RecipeId> calibration_recipe;  // Set once calibration has been tried.
  std::vector<Hash> calibrated_photos;  // Sorted: those it had then. Empty if too few overlapped.
  Hash pairs_hash = 0;                  // Of all the pairs that could be sampled.
};

Hash HashOfCamera(const Camera& camera);

std::map<CameraId, CameraRecord> ReadCameras(Connection& db);

// Above every id that was ever used.
CameraId NextCameraId(Connection& db);

// Adds or replaces the camera, and gives it a rig if it has none.
void WriteCamera(Connection& db, CameraId id, const CameraRecord& record);

// Unlike WriteCamera(), it does not make an edited camera Tiepoint's own.
void WriteIdentity(Connection& db, CameraId id, const std::string& identity);

// Also removes its rig.
void DeleteCamera(Connection& db, CameraId id);

}  // namespace tiepoint
