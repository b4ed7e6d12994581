// Fuzzes the readers of a database's blobs. The input's first byte picks a table, the next two give
// the row's integer columns, such as its counts of rows and columns, and the rest is the blob.

#include <array>

#include "database/backgrounds.h"
#include "database/features.h"
#include "database/known_poses.h"
#include "database/model.h"
#include "database/pair_geometry.h"
#include "database/plan.h"
#include "database/positions.h"
#include "database/published_geometry.h"
#include "database/rigs.h"
#include "database/schema.h"
#include "entry.h"
#include "geometry/verification/serialized_models.h"
#include "pipeline/options/stored_options.h"
#include "scratch.h"
#include "store/catalog.h"

namespace tiepoint {
namespace {

// The statements take the two integers as ?1 and ?2, and the blob as ?3. Each must name ?3.
struct FuzzedRows {
  std::vector<const char*> statements;
  void (*read)(Connection& db);
};

void ReadSerializedModels(Connection& db) {
  const PairGeometryResults stored = ReadGeometryResults(db, {1, 2}, {});
  const std::optional<TwoViewModels> models =
      DeserializeModels(stored.verified.kind, stored.serialized_models);
  if (models) Expect(SerializeModels(*models).size() == stored.serialized_models.size());
}

const std::vector<FuzzedRows>& AllFuzzedRows() {
  static const std::vector<FuzzedRows> rows{
      {{"REPLACE INTO keypoints VALUES (1, ?1, ?2, ?3)"},
       [](Connection& db) { ToKeypoints(ReadKeypoints(db, 1)); }},
      {{"REPLACE INTO descriptors VALUES (1, ?1, ?2, ?3, 0)",
        "REPLACE INTO tiepoint_laplacians VALUES (1, substr(?3, 1, ?1 + ?2 % 2))"},
       [](Connection& db) { ReadDescriptors(db, 1); }},
      {{"REPLACE INTO matches VALUES (2147483649, ?1, ?2, ?3)"},
       [](Connection& db) { ReadMatches(db, {1, 2}); }},
      {{"REPLACE INTO two_view_geometries VALUES (2147483649, ?1, 2, ?3, ?2, ?3, ?3, ?3, ?3, "
        "substr(?3, 9))",
        "REPLACE INTO tiepoint_verified VALUES (2147483649, ?1, ?2, ?3, ?3, ?3, ?3, substr(?3, 9), "
        "?3, ?3)"},
       [](Connection& db) {
         ReadVerifiedPoses(db);
         ReadPublishedGeometry(db, {1, 2});
         ReadVerifiedGeometry(db, {1, 2});
       }},
      {{"REPLACE INTO cameras VALUES (1, ?1, ?2, ?2, ?3, 1)",
        "REPLACE INTO tiepoint_cameras VALUES (1, '', ?3, 'exif', 'exif', 1, ?3, 0, 0)"},
       [](Connection& db) { ReadCatalog(db).ImagesWithFeatures(); }},
      {{"REPLACE INTO pose_priors VALUES (1, ?3, ?1, substr(?3, 1, ?2), ?3, 1, 1, 0, 1)"},
       [](Connection& db) {
         ReadPosition(db, 1);
         ReadCartesianPosition(db, 1);
         ReadPosePrior(db, 1);
       }},
      {{"REPLACE INTO tiepoint_xmp VALUES (1, ?1, ?3, ?3)",
        "REPLACE INTO tiepoint_own_cameras VALUES (1, ?1, ?2, ?2, ?3)"},
       [](Connection& db) { ReadCatalog(db); }},
      {{"REPLACE INTO tiepoint_model_cameras VALUES (0, ?1, ?3)",
        "REPLACE INTO tiepoint_model_images VALUES (?2, 0, ?3, substr(?3, 9), substr(?3, 9), ?1)",
        "REPLACE INTO tiepoint_model_points VALUES (0, 0, ?3, ?3, ?3, substr(?3, ?1), "
        "substr(?3, ?2))"},
       [](Connection& db) { ReadModelMadeFrom(db, 1); }},
      {{"REPLACE INTO tiepoint_known_poses VALUES (1, substr(?3, 1, 32), substr(?3, 33, 24), ?1, "
        "?2, ?2, substr(?3, 57))"},
       [](Connection& db) { ReadKnownPoses(db); }},
      {{"REPLACE INTO rig_sensors VALUES (1, ?1, ?2, ?3)"},
       [](Connection& db) {
         ReadCamerasOfForeignRigs(db);
         ReadRigsAndFrames(db);
       }},
      {{"REPLACE INTO two_view_geometries (pair_id, rows, cols, data, config) "
        "VALUES (2147483649, 1, 2, substr(?3, 1, 8), 2)",
        "REPLACE INTO tiepoint_selections VALUES (2147483649, (SELECT inliers_hash FROM "
        "tiepoint_selections), substr(?3, ?1), substr(?3, ?2))"},
       [](Connection& db) {
         FindPairsWithChangedSelection(db);
         RestoreInliersOfEditedPairs(db);
         ReadVerifiedGeometry(db, {1, 2});
       }},
      {{"REPLACE INTO tiepoint_backgrounds VALUES (1, ?1, ?3)",
        "REPLACE INTO tiepoint_codebook VALUES (0, 0, ?1, ?3)",
        "REPLACE INTO tiepoint_rounds VALUES (0, ?2, 0, ?1, ?3)"},
       [](Connection& db) {
         ReadBackgrounds(db);
         ReadCodebook(db);
         ReadPairingRound(db, 0);
       }},
      {{"REPLACE INTO tiepoint_options VALUES (coalesce(cast(substr(?3, 1, ?1) AS TEXT), ''), "
        "coalesce(cast(substr(?3, ?1 + 1) AS TEXT), ''))"},
       [](Connection& db) { ParseSettings(ReadCheckedOptions(db)); }},
      {{"REPLACE INTO tiepoint_verified (pair_id, rows, data, config, models) "
        "VALUES (2147483649, 0, x'', ?1, ?3)"},
       ReadSerializedModels}};
  return rows;
}

// Returns a database with the sound rows that the fuzzed ones refer to. Its one selection is of a
// match of the two first features, which is eight zero bytes.
Connection OpenSoundDatabase() {
  Connection db = OpenDatabase(Scratch() / "scene.db", DatabaseAccess::kCreate);
  for (const int id : {1, 2}) {
    db.Run("INSERT INTO cameras VALUES (?, 0, 64, 48, ?, 1)", id,
           AsBlob(std::array{50.0, 32.0, 24.0}));
    db.Run("INSERT INTO images (image_id, name, camera_id) VALUES (?1, ?1, ?1)", id);
  }
  db.Execute(
      R"(INSERT INTO tiepoint_images VALUES (1, 0, 0, 0, 0, 64, 48, '', 0, 1, 1, 1, 0, 0, 0, 0, 0);
                INSERT INTO rigs VALUES (1, 1, 0);
                INSERT INTO tiepoint_model VALUES (1, 0, 0);
                INSERT INTO tiepoint_model_pieces VALUES (0, 47, 8, 400))");
  db.Run("INSERT INTO tiepoint_selections (pair_id, inliers_hash) VALUES (2147483649, ?)",
         HashOf(Matches(1)));
  db.Execute("SAVEPOINT sound");
  return db;
}

// Small numbers stand for themselves, and the others for ones of up to 64 bits.
std::int64_t TakeInteger(std::string_view& bytes) {
  const std::uint8_t byte = TakeByte(bytes);
  return byte <= 192 ? byte : static_cast<std::int64_t>(~std::uint64_t{0} / 3 << (byte - 192));
}

void WriteRows(Connection& db, const FuzzedRows& rows, std::string_view bytes) {
  const std::int64_t first = TakeInteger(bytes);
  const std::int64_t second = TakeInteger(bytes);
  db.Execute("ROLLBACK TO sound");
  for (const char* statement : rows.statements) db.Run(statement, first, second, AsBlob(bytes));
}

}  // namespace

void Feed(std::string_view bytes) {
  static Connection db = OrAbort(OpenSoundDatabase);
  const FuzzedRows& rows = AllFuzzedRows()[TakeByte(bytes) % AllFuzzedRows().size()];
  OrAbort([&] { WriteRows(db, rows, bytes); });
  rows.read(db);
}

}  // namespace tiepoint
