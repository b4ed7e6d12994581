#include "database/published_geometry.h"

#include "database/geometry_columns.h"
#include "database/pair_geometry.h"

namespace tiepoint {
namespace {

void WriteRow(Connection& db, ImagePair pair, const TwoViewGeometry& geometry) {
  RunSqlWithGeometryParameters(
      db, R"(REPLACE INTO two_view_geometries (pair_id, rows, data, config, F, E, H,
                           qvec, tvec, cols) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 2))",
      pair, geometry);
}

void DeleteSelection(Connection& db, ImagePair pair) {
  db.Run("DELETE FROM tiepoint_selections WHERE pair_id = ?", pair.Id());
}

// Copies a foreign row to the private table, unless the whole of it is there already.
void KeepForeignGeometry(Connection& db, ImagePair pair) {
  db.Run(
      R"(INSERT OR IGNORE INTO tiepoint_verified (pair_id, rows, data, config, F, E, H, qvec, tvec)
            SELECT pair_id, rows, data, config, F, E, H, qvec, tvec FROM two_view_geometries
            WHERE pair_id = ?)",
      pair.Id());
}

}  // namespace

TwoViewGeometry ReadPublishedGeometry(Connection& db, ImagePair pair) {
  TwoViewGeometry geometry;
  db.ForEach(
      R"(SELECT rows, data, config, F, E, H, qvec, tvec FROM two_view_geometries
         WHERE pair_id = ?1 AND (rows > 0 OR ?1 IN (SELECT pair_id FROM tiepoint_selections)))",
      [&](QueryRow& row) { geometry = ReadGeometryColumns(db, pair, row); }, pair.Id());
  return geometry;
}

std::map<ImagePair, PairKind> ReadPublishedKinds(Connection& db) {
  std::map<ImagePair, PairKind> kinds;
  db.ForEach("SELECT pair_id, config FROM two_view_geometries WHERE config != 0",
             [&](QueryRow& row) {
               PairKind& kind = kinds[ImagePair::FromId(row.Integer())];
               kind = ReadPairKindColumn(row);
             });
  return kinds;
}

void PublishAllInliers(Connection& db, ImagePair pair, GeometryOwner owner) {
  DeleteSelection(db, pair);
  if (owner == GeometryOwner::kTiepoint) return WriteRow(db, pair, ReadVerifiedGeometry(db, pair));
  KeepForeignGeometry(db, pair);
  db.Run(R"(UPDATE two_view_geometries SET (rows, data, config) =
              (SELECT rows, data, config FROM tiepoint_verified WHERE pair_id = ?1)
            WHERE pair_id = ?1)",
         pair.Id());
  db.Run("DELETE FROM tiepoint_verified WHERE pair_id = ?", pair.Id());
}

void PublishSelectedInliers(Connection& db, ImagePair pair, GeometryOwner owner,
                            std::span<const Match> inliers) {
  if (owner == GeometryOwner::kTiepoint) {
    TwoViewGeometry geometry = ReadVerifiedModels(db, pair);
    geometry.inliers.assign(inliers.begin(), inliers.end());
    WriteRow(db, pair, geometry);
  } else {
    KeepForeignGeometry(db, pair);
    db.Run(R"(UPDATE two_view_geometries SET rows = ?2, data = ?3,
                config = (SELECT config FROM tiepoint_verified WHERE pair_id = ?1)
              WHERE pair_id = ?1)",
           pair.Id(), inliers.size(), AsBlob(inliers));
  }
  db.Run("REPLACE INTO tiepoint_selections (pair_id, inliers_hash) VALUES (?, ?)", pair.Id(),
         HashOf(inliers));
}

void PublishNoInliers(Connection& db, ImagePair pair, GeometryOwner owner) {
  DeleteSelection(db, pair);
  if (owner == GeometryOwner::kTiepoint) return WriteRejection(db, pair);
  KeepForeignGeometry(db, pair);
  db.Run("UPDATE two_view_geometries SET rows = 0, data = NULL, config = 0 WHERE pair_id = ?",
         pair.Id());
}

void DeletePublishedGeometry(Connection& db, ImagePair pair) {
  DeleteSelection(db, pair);
  db.Run("DELETE FROM two_view_geometries WHERE pair_id = ?", pair.Id());
}

void WriteRejection(Connection& db, ImagePair pair) { WriteRow(db, pair, {}); }

std::vector<ImagePair> FindPairsWithChangedSelection(Connection& db) {
  std::vector<ImagePair> changed;
  db.ForEach(R"(SELECT pair_id, inliers_hash, data
                FROM tiepoint_selections JOIN two_view_geometries USING (pair_id))",
             [&](QueryRow& row) {
               const ImagePair pair = ImagePair::FromId(row.Integer());
               const Hash selected = row.As<Hash>();
               if (HashOf(row.Bytes()) != selected) changed.push_back(pair);
             });
  return changed;
}

void RestoreInliersOfEditedPairs(Connection& db) {
  std::vector<ImagePair> edited;
  db.ForEach("SELECT pair_id FROM tiepoint_selections WHERE saved_verified NOT NULL",
             [&](QueryRow& row) { edited.push_back(ImagePair::FromId(row.Integer())); });
  for (const ImagePair pair : edited) {
    std::vector<std::byte> inliers;
    db.ForEach(
        R"(SELECT inliers_hash, data, saved_verified, saved_guided
           FROM tiepoint_selections JOIN two_view_geometries USING (pair_id)
           WHERE pair_id = ? AND rows > 0 AND rows * 8 = length(data))",
        [&](QueryRow& row) {
          const Hash selected = row.As<Hash>();
          if (HashOf(row.Bytes()) != selected) return;
          for (const Blob part : {row.Bytes(), row.Bytes()})
            inliers.insert(inliers.end(), part.begin(), part.end());
        },
        pair.Id());
    if (inliers.empty()) {
      DeleteSelection(db, pair);
      continue;
    }
    KeepForeignGeometry(db, pair);
    db.Run("UPDATE tiepoint_verified SET rows = ?, data = ? WHERE pair_id = ?",
           inliers.size() / sizeof(Match), AsBlob(inliers), pair.Id());
    db.Run(R"(UPDATE tiepoint_selections SET saved_verified = NULL, saved_guided = NULL
              WHERE pair_id = ?)",
           pair.Id());
  }
}

}  // namespace tiepoint
