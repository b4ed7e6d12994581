#include "database/pair_geometry.h"

#include "database/geometry_columns.h"
#include "database/published_geometry.h"

namespace tiepoint {
namespace {

// A step of verification that was not taken has a negative count, which is stored as NULL.
std::optional<int> NullIfNegative(int count) {
  if (count < 0) return std::nullopt;
  return count;
}

// Reads the pair's rows in the two private tables. Without a guided row, nothing was added.
PairGeometryResults ReadVerifiedAndGuidedRows(Connection& db, ImagePair pair) {
  PairGeometryResults results;
  db.ForEach(
      "SELECT rows, data, config, F, E, H, qvec, tvec, models FROM tiepoint_verified "
      "WHERE pair_id = ?",
      [&](QueryRow& row) {
        results.verified = ReadGeometryColumns(db, pair, row);
        results.serialized_models = FromBlob<double>(row.Bytes()).value_or(std::vector<double>());
      },
      pair.Id());
  results.guided = results.verified;
  results.guided.inliers.clear();
  db.ForEach(
      "SELECT rows, data, config, F, E, H, qvec, tvec FROM tiepoint_guided WHERE pair_id = ?",
      [&](QueryRow& row) { results.guided = ReadGeometryColumns(db, pair, row); }, pair.Id());
  return results;
}

}  // namespace

TwoViewGeometry PairGeometryResults::Combined() const {
  TwoViewGeometry combined = guided;
  combined.inliers.reserve(verified.inliers.size() + guided.inliers.size());
  combined.inliers.insert(combined.inliers.begin(), verified.inliers.begin(),
                          verified.inliers.end());
  return combined;
}

void WriteGeometryResults(Connection& db, ImagePair pair, const PairGeometryResults& results) {
  const PairMatchCounts& counts = results.counts;
  db.Run(R"(INSERT INTO tiepoint_pairs (verify_recipe_id, verify_inputs, outcome, on_overlay,
              coherent, inliers, guided, first_cells, second_cells, pair_id)
            VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)
            ON CONFLICT (pair_id) DO UPDATE SET verify_recipe_id = ?1, verify_inputs = ?2,
              outcome = ?3, on_overlay = ?4, coherent = ?5, inliers = ?6, guided = ?7,
              first_cells = ?8, second_cells = ?9)",
         results.verified_provenance.recipe, results.verified_provenance.inputs, results.outcome,
         NullIfNegative(counts.on_overlay), NullIfNegative(counts.coherent),
         NullIfNegative(counts.inliers), NullIfNegative(counts.guided),
         results.inlier_grid_masks[0], results.inlier_grid_masks[1], pair.Id());
  if (results.verified.inliers.empty()) {
    db.Run("DELETE FROM tiepoint_verified WHERE pair_id = ?", pair.Id());
    db.Run("DELETE FROM tiepoint_guided WHERE pair_id = ?", pair.Id());
    db.Run("DELETE FROM tiepoint_disputed WHERE pair_id = ?", pair.Id());
    return;
  }
  RunSqlWithGeometryParameters(
      db, R"(REPLACE INTO tiepoint_verified (pair_id, rows, data, config, F, E, H, qvec,
                           tvec, models) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?))",
      pair, results.verified, AsBlob(results.serialized_models));
  RunSqlWithGeometryParameters(
      db, R"(REPLACE INTO tiepoint_guided (pair_id, rows, data, config, F, E, H, qvec,
                           tvec, recipe_id, inputs) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?))",
      pair, results.guided, results.guided_provenance.recipe, results.guided_provenance.inputs);
}

PairGeometryResults ReadGeometryResults(Connection& db, ImagePair pair, const PairRecord& record) {
  PairGeometryResults results = ReadVerifiedAndGuidedRows(db, pair);
  results.outcome =
      record.IsVerified() ? PairOutcome::kVerified : record.outcome.value_or(results.outcome);
  results.counts = record.counts;
  results.inlier_grid_masks = record.inlier_grid_masks;
  results.verified_provenance = record.geometry_provenance.value_or(Provenance());
  results.guided_provenance = record.guided_provenance.value_or(Provenance());
  return results;
}

void WritePairVerdict(Connection& db, ImagePair pair, const PairRecord& record) {
  // A pair that another program added has no row yet.
  db.Run(R"(INSERT INTO tiepoint_pairs (pair_id, outcome) VALUES (?1, ?2)
            ON CONFLICT (pair_id) DO UPDATE SET outcome = ?2)",
         pair.Id(), record.outcome);
  db.Run("DELETE FROM tiepoint_disputed WHERE pair_id = ?", pair.Id());
  if (record.is_disputed) db.Run("INSERT INTO tiepoint_disputed VALUES (?)", pair.Id());
}

TwoViewGeometry ReadVerifiedGeometry(Connection& db, ImagePair pair) {
  const PairGeometryResults results = ReadVerifiedAndGuidedRows(db, pair);
  return results.verified.inliers.empty() ? ReadPublishedGeometry(db, pair) : results.Combined();
}

Matches ReadVerifiedInliers(Connection& db, ImagePair pair) {
  Matches inliers;
  db.ForEach(
      R"(SELECT verified.rows, verified.data, guided.rows, guided.data
         FROM tiepoint_verified AS verified LEFT JOIN tiepoint_guided AS guided USING (pair_id)
         WHERE pair_id = ?)",
      [&](QueryRow& row) {
        inliers = ReadMatchColumns(db, pair, row);
        const Matches guided = ReadMatchColumns(db, pair, row);
        inliers.insert(inliers.end(), guided.begin(), guided.end());
      },
      pair.Id());
  if (inliers.empty()) return ReadPublishedGeometry(db, pair).inliers;
  return inliers;
}

TwoViewGeometry ReadVerifiedModels(Connection& db, ImagePair pair) {
  TwoViewGeometry geometry;
  db.ForEach(
      R"(SELECT 0, NULL, config, F, E, H, qvec, tvec FROM tiepoint_guided WHERE pair_id = ?1
         UNION ALL SELECT 0, NULL, config, F, E, H, qvec, tvec FROM tiepoint_verified
           WHERE pair_id = ?1 LIMIT 1)",
      [&](QueryRow& row) { geometry = ReadGeometryColumns(db, pair, row); }, pair.Id());
  return geometry;
}

std::map<ImagePair, RelativePose> ReadVerifiedPoses(Connection& db) {
  std::map<ImagePair, RelativePose> poses;
  db.ForEach(R"(SELECT pair_id, qvec, tvec FROM tiepoint_guided
                UNION ALL SELECT pair_id, qvec, tvec FROM tiepoint_verified
                  WHERE pair_id NOT IN (SELECT pair_id FROM tiepoint_guided))",
             [&](QueryRow& row) {
               const ImagePair pair = ImagePair::FromId(row.Integer());
               if (const std::optional<RelativePose> pose = ReadPoseColumns(row))
                 poses[pair] = *pose;
             });
  return poses;
}

}  // namespace tiepoint
