#include "database/migration.h"

#include <algorithm>
#include <string>

#include "database/images.h"
#include "database/pairs.h"
#include "database/settings.h"

namespace tiepoint {
namespace {

// Formats 1 and 2 kept each pair's inliers in one place: in COLMAP's table if they were published,
// and else in a table of rejected or withheld pairs. These queries gather them as rows of
// `tiepoint_verified`. The inliers include the guided ones, and there are no models on bearings.
constexpr const char* kPublishedAndRejectedGeometryQuery = R"(
  SELECT pair_id, rows, config, F, E, H, qvec, tvec, NULL AS models, data
    FROM two_view_geometries JOIN tiepoint_pairs USING (pair_id)
    WHERE rows > 0 AND verify_recipe_id NOT NULL
  UNION ALL SELECT pair_id, old.rows, old.config, old.F, old.E, old.H, old.qvec, old.tvec, NULL,
      old.data
    FROM tiepoint_rejected AS old JOIN two_view_geometries AS published USING (pair_id)
    WHERE published.rows = 0)";
constexpr const char* kWithheldGeometryQuery = R"(
  UNION ALL SELECT pair_id, old.rows, old.config, F, E, H, qvec, tvec, NULL, old.data
    FROM tiepoint_withheld AS old JOIN two_view_geometries AS published USING (pair_id)
    WHERE published.rows = 0)";

// Removes the absolute paths that format 1 has in the causes of skipped files and in its recipes
// for calibration. OpenDatabase() rewrites its other paths.
void MigrateFromFormat1(Connection& db, TableStorage storage) {
  if (storage == TableStorage::kTemporary)
    db.Execute("CREATE TEMP TABLE tiepoint_skipped AS SELECT * FROM main.tiepoint_skipped");
  db.Execute(R"(UPDATE tiepoint_skipped SET cause = 'its mask cannot be used'
                WHERE cause LIKE 'its mask /%')");
  if (storage == TableStorage::kTemporary) return;
  WriteFirstImageIdAddedAfterPairList(db, NextImageId(db));
  db.Execute(R"(UPDATE tiepoint_recipes SET options = '{}' WHERE stage = 'calibration';
                REPLACE INTO tiepoint_meta VALUES ('needs_vacuum', 1))");
}

// Gives the verified inliers a table of their own. A reader gets a view, which copies nothing.
void MoveVerifiedGeometryToOwnTable(Connection& db, std::int64_t version, TableStorage storage) {
  std::string query = kPublishedAndRejectedGeometryQuery;
  if (version == 2) query += kWithheldGeometryQuery;
  if (storage == TableStorage::kTemporary) {
    db.Execute("DROP TABLE temp.tiepoint_verified");
    db.Execute(("CREATE TEMP VIEW tiepoint_verified AS " + query).c_str());
    return;
  }
  db.Execute(("REPLACE INTO tiepoint_verified " + query).c_str());
  db.Execute("DROP TABLE tiepoint_rejected; DROP TABLE IF EXISTS tiepoint_withheld");
}

// Tells whether extracting the images again would discard a pair that another program wrote.
bool HasForeignPairsOfOwnFeatures(Connection& db) {
  const std::map<ImageId, ImageRecord> images = ReadImages(db);
  const auto has_own_features = [&](ImageId id) {
    const auto found = images.find(id);
    return found != images.end() && found->second.feature_count &&
           !found->second.HasForeignFeatures();
  };
  return std::ranges::any_of(ReadPairs(db), [&](const auto& entry) {
    const auto& [pair, record] = entry;
    return record.IsForeign() && (has_own_features(pair.first) || has_own_features(pair.second));
  });
}

// Turns the default peak threshold of formats 1 to 7 into today's default. The recipes keep the
// number, which is how the next extraction knows that the features are stale. The number stays if
// the change would cost another program's pairs, since every later job would then be refused.
void MakeDefaultPeakThresholdAutomatic(Connection& db) {
  if (HasForeignPairsOfOwnFeatures(db)) return;
  db.Execute(R"(UPDATE tiepoint_options SET value = 'auto'
                WHERE name = 'peak-threshold' AND value = '0.006666666666666667')");
}

// Turns the default camera model of formats 1 to 8 into today's default, which differs from it only
// for the photos that are tagged as panoramas.
void MakeDefaultCameraModelAutomatic(Connection& db) {
  db.Execute(R"(UPDATE tiepoint_options SET value = 'auto'
                WHERE name = 'camera-model' AND value = 'SIMPLE_RADIAL')");
}

}  // namespace

void MigrateToCurrentFormat(Connection& db, std::int64_t version, TableStorage storage) {
  CreateTablesAddedSinceVersion(db, version, storage);
  if (version == 1) MigrateFromFormat1(db, storage);
  if (version <= 2) MoveVerifiedGeometryToOwnTable(db, version, storage);
  if (storage == TableStorage::kTemporary) return;
  // Edits that the triggers have missed must be noted before those are replaced.
  if (version >= 3) RestoreLostGeometryTriggers(db);
  CreateEditTrackingTriggers(db);
  if (version <= 7) MakeDefaultPeakThresholdAutomatic(db);
  if (version <= 8) MakeDefaultCameraModelAutomatic(db);
  db.Run("UPDATE tiepoint_meta SET value = ? WHERE name = 'format_version'", kFormatVersion);
}

void FinishMigration(Connection& db) {
  if (!db.HasColumn("tiepoint_meta", "value") ||
      !db.QueryInteger("SELECT 1 FROM tiepoint_meta WHERE name = 'needs_vacuum'")) {
    return;
  }
  db.Execute("VACUUM; DELETE FROM tiepoint_meta WHERE name = 'needs_vacuum'");
}

}  // namespace tiepoint
