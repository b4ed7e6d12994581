#include "database/cameras.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "database/frames.h"
#include "database/rigs.h"

namespace tiepoint {
namespace {

constexpr std::array<std::string_view, 4> kFocalSourceNames{"guess", "exif", "user", "matches"};

// This is stored in the place of "exif" once the matches have confirmed it.
constexpr std::string_view kConfirmedExifFocalSourceName = "confirmed";

FocalSource FocalSourceNamed(std::string_view name) {
  const auto* found = std::ranges::find(kFocalSourceNames, name);
  return found == kFocalSourceNames.end()
             ? FocalSource::kGuess
             : static_cast<FocalSource>(found - kFocalSourceNames.begin());
}

template <class T>
std::vector<T> DecodeCameraArrayBlob(const Connection& db, CameraId id, Blob blob) {
  auto params = FromBlob<T>(blob);
  if (!params) db.Fail(fmt::format("the parameters of camera {} are damaged", id));
  return *params;
}

// Returns the likely source of a foreign camera's focal length. COLMAP makes a camera from EXIF as
// Tiepoint does, centred and without distortion, and nobody has vouched for such a one.
FocalSource GuessFocalSourceOfForeignCamera(const CameraRecord& record) {
  const Camera& camera = record.camera;
  if (!camera.focal_known) return FocalSource::kGuess;
  const std::vector<double>& params = camera.params;
  const std::array centre{camera.width / 2.0, camera.height / 2.0};
  const auto found = std::ranges::search(params, centre);
  // The FOV model starts with a small angle, since it has no derivative at zero.
  const double untouched = camera.model == CameraModel::kFov ? 1e-2 : 0;
  const bool is_ideal = !found.empty() && std::all_of(found.end(), params.end(), [&](double term) {
    return term == untouched;
  });
  return is_ideal && record.sharing_key.empty() ? FocalSource::kExif : FocalSource::kUser;
}

// COLMAP 3.13's rig_configurator writes a rig's calibration over Tiepoint's cameras, but leaves
// their focal lengths marked as guesses. A camera in which someone has only cleared that mark stays
// a guess.
void MarkFocalOfRigCameraAsKnown(Hash own_hash, Camera& camera) {
  if (camera.focal_known) return;
  camera.focal_known = true;
  if (HashOfCamera(camera) == own_hash) camera.focal_known = false;
}

}  // namespace

std::string_view Name(FocalSource source) {
  return kFocalSourceNames.at(static_cast<std::size_t>(source));
}

Hash HashOfCamera(const Camera& camera) {
  return HashOf(camera.model, camera.width, camera.height, camera.params, camera.focal_known);
}

std::map<CameraId, CameraRecord> ReadCameras(Connection& db) {
  const std::set<CameraId> in_foreign_rigs = ReadCamerasOfForeignRigs(db);
  std::map<CameraId, CameraRecord> cameras;
  db.ForEach(R"(SELECT camera_id, model, width, height, params, prior_focal_length, identity,
                  prior_params, prior_source, focal_source, recipe_id, calibrated_photos, pairs_hash,
                  camera_hash
                FROM cameras LEFT JOIN tiepoint_cameras USING (camera_id))",
             [&](QueryRow& row) {
               const CameraId id = row.Integer();
               CameraRecord& record = cameras[id];
               record.camera = {row.As<CameraModel>(), row.As<int>(), row.As<int>(),
                                DecodeCameraArrayBlob<double>(db, id, row.Bytes()), row.As<bool>()};
               record.sharing_key = row.Text();
               record.prior_params = DecodeCameraArrayBlob<double>(db, id, row.Bytes());
               record.prior_source = FocalSourceNamed(row.Text());
               const std::string source = row.Text();
               record.exif_focal_confirmed = source == kConfirmedExifFocalSourceName;
               record.focal_source =
                   record.exif_focal_confirmed ? FocalSource::kExif : FocalSourceNamed(source);
               record.calibration_recipe = row.Optional<RecipeId>();
               record.calibration_photo_hashes = DecodeCameraArrayBlob<Hash>(db, id, row.Bytes());
               record.calibration_pairs_hash = row.As<Hash>();
               const std::optional<Hash> own_hash = row.Optional<Hash>();
               record.shares_rig = in_foreign_rigs.contains(id);
               record.is_from_other_program = own_hash != HashOfCamera(record.camera);
               if (!record.is_from_other_program) return;
               if (record.shares_rig && own_hash)
                 MarkFocalOfRigCameraAsKnown(*own_hash, record.camera);
               // A spherical camera has nothing to calibrate, whatever another program says.
               if (record.camera.model == CameraModel::kEquirectangular)
                 record.camera.focal_known = true;
               record.focal_source = GuessFocalSourceOfForeignCamera(record);
               record.exif_focal_confirmed = false;
             });
  return cameras;
}

CameraId NextCameraId(Connection& db) {
  return 1 + db.QueryInteger(R"(SELECT seq FROM sqlite_sequence WHERE name = 'cameras'
                                UNION SELECT max(camera_id) FROM cameras ORDER BY 1)")
                 .value_or(0);
}

void WriteCamera(Connection& db, CameraId id, const CameraRecord& record) {
  const Camera& camera = record.camera;
  db.Run(R"(REPLACE INTO cameras (camera_id, model, width, height, params, prior_focal_length)
            VALUES (?, ?, ?, ?, ?, ?))",
         id, camera.model, camera.width, camera.height, AsBlob(camera.params), camera.focal_known);
  db.Run(R"(REPLACE INTO tiepoint_cameras (camera_id, identity, prior_params, prior_source,
              focal_source, recipe_id, calibrated_photos, pairs_hash, camera_hash)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?))",
         id, record.sharing_key, AsBlob(record.prior_params), Name(record.prior_source),
         record.exif_focal_confirmed ? kConfirmedExifFocalSourceName : Name(record.focal_source),
         record.calibration_recipe, AsBlob(record.calibration_photo_hashes),
         record.calibration_pairs_hash, HashOfCamera(camera));
  AddRig(db, id);
}

void WriteCameraSharingKey(Connection& db, CameraId id, const std::string& sharing_key) {
  db.Run("UPDATE tiepoint_cameras SET identity = ? WHERE camera_id = ?", sharing_key, id);
}

void DeleteCamera(Connection& db, CameraId id) {
  DeleteRig(db, id);
  db.Run("DELETE FROM tiepoint_cameras WHERE camera_id = ?", id);
  db.Run("DELETE FROM cameras WHERE camera_id = ?", id);
}

}  // namespace tiepoint
