#include "database/pairs.h"

#include <fmt/format.h>

#include <algorithm>

namespace tiepoint {
namespace {

std::int64_t IdOf(ImagePair pair) { return kPairIdBase * pair.first + pair.second; }
ImagePair PairOf(std::int64_t id) { return {id / kPairIdBase, id % kPairIdBase}; }

std::optional<int> UnlessSkipped(int count) {
  return count < 0 ? std::nullopt : std::optional(count);
}

std::optional<Provenance> NextProvenance(Row& row) {
  const std::optional<RecipeId> recipe = row.Optional<RecipeId>();
  const Hash inputs = row.As<Hash>();
  return recipe ? std::optional(Provenance{*recipe, inputs}) : std::nullopt;
}

// From the columns `rows` and `data`.
Matches NextMatches(const Connection& db, ImagePair pair, Row& row) {
  const std::int64_t rows = row.Integer();
  std::optional<Matches> matches = FromBlob<Match>(row.Bytes(), rows);
  if (!matches) {
    db.Fail(fmt::format("the matches of images {} and {} are damaged", pair.first, pair.second));
  }
  return std::move(*matches);
}

template <std::size_t kSize>
std::optional<std::array<double, kSize>> NextDoubles(Row& row) {
  const auto values = FromBlob<double>(row.Bytes(), kSize);
  if (!values) return std::nullopt;
  std::array<double, kSize> array{};
  std::ranges::copy(*values, array.begin());
  return array;
}

// COLMAP 3 writes zeros for what it did not estimate.
std::optional<Matrix3> NextMatrix(Row& row) {
  const std::optional<Matrix3> matrix = NextDoubles<9>(row);
  return matrix == Matrix3{} ? std::nullopt : matrix;
}

PairKind NextKind(Row& row) {
  const std::int64_t id = row.Integer();
  const bool is_known = id >= 0 && id <= static_cast<int>(PairKind::kPlanarOrPanoramic);
  return is_known ? static_cast<PairKind>(id) : PairKind::kOther;
}

// From the columns `qvec` and `tvec`.
std::optional<RelativePose> NextPose(Row& row) {
  const auto rotation = NextDoubles<4>(row);
  const auto translation = NextDoubles<3>(row);
  return rotation && translation ? std::optional(RelativePose{*rotation, *translation})
                                 : std::nullopt;
}

void WriteGeometryRow(Connection& db, ImagePair pair, const TwoViewGeometry& geometry) {
  const std::optional<RelativePose>& pose = geometry.pose;
  db.Run(
      R"(REPLACE INTO two_view_geometries (pair_id, rows, cols, data, config, F, E, H, qvec, tvec)
            VALUES (?, ?, 2, ?, ?, ?, ?, ?, ?, ?))",
      IdOf(pair), geometry.inliers.size(), AsBlob(geometry.inliers), geometry.kind,
      AsBlob(geometry.fundamental), AsBlob(geometry.essential), AsBlob(geometry.homography),
      pose ? AsBlob(pose->rotation) : Blob(), pose ? AsBlob(pose->translation) : Blob());
}

void ForgetHiddenInliers(Connection& db, ImagePair pair) {
  db.Run("DELETE FROM tiepoint_rejected WHERE pair_id = ?", IdOf(pair));
  db.Run("DELETE FROM tiepoint_withheld WHERE pair_id = ?", IdOf(pair));
}

void SetOutcome(Connection& db, ImagePair pair, PairOutcome outcome) {
  db.Run("UPDATE tiepoint_pairs SET outcome = ? WHERE pair_id = ?", outcome, IdOf(pair));
}

}  // namespace

std::map<ImagePair, PairRecord> ReadPairs(Connection& db) {
  std::map<ImagePair, PairRecord> pairs;
  db.ForEach(R"(SELECT pair_id, match_recipe_id, match_inputs, verify_recipe_id, verify_inputs,
                  outcome, on_overlay, coherent, inliers, guided, first_cells, second_cells
                FROM tiepoint_pairs)",
             [&](Row& row) {
               PairRecord& record = pairs[PairOf(row.Integer())];
               record.matched = NextProvenance(row);
               record.verified = NextProvenance(row);
               record.outcome = row.Optional<PairOutcome>();
               const auto count = [&] { return row.Optional<int>().value_or(-1); };
               record.counts = {count(), count(), count(), count()};
               for (std::uint64_t& cells : record.cells)
                 cells = row.Optional<std::uint64_t>().value_or(cells);
             });
  db.ForEach("SELECT pair_id, rows FROM matches", [&](Row& row) {
    PairRecord& record = pairs[PairOf(row.Integer())];
    record.match_count = row.As<int>();
  });
  db.ForEach("SELECT pair_id, rows FROM two_view_geometries", [&](Row& row) {
    PairRecord& record = pairs[PairOf(row.Integer())];
    record.inlier_count = row.As<int>();
  });
  db.ForEach("SELECT pair_id, rows FROM tiepoint_withheld", [&](Row& row) {
    PairRecord& record = pairs[PairOf(row.Integer())];
    record.inlier_count = row.As<int>();
    record.withheld = true;
  });
  return pairs;
}

bool HasPlannedPairs(Connection& db) {
  return db.QueryInteger("SELECT 1 FROM tiepoint_pairs LIMIT 1").has_value();
}

void PlanPair(Connection& db, ImagePair pair) {
  db.Run("INSERT OR IGNORE INTO tiepoint_pairs (pair_id) VALUES (?)", IdOf(pair));
}

void ClearPair(Connection& db, ImagePair pair) {
  DeletePair(db, pair);
  PlanPair(db, pair);
}

void DeletePair(Connection& db, ImagePair pair) {
  db.Run("DELETE FROM matches WHERE pair_id = ?", IdOf(pair));
  db.Run("DELETE FROM two_view_geometries WHERE pair_id = ?", IdOf(pair));
  db.Run("DELETE FROM tiepoint_pairs WHERE pair_id = ?", IdOf(pair));
  ForgetHiddenInliers(db, pair);
}

void WriteMatches(Connection& db, ImagePair pair, std::span<const Match> matches,
                  std::optional<Provenance> provenance) {
  db.Run("INSERT INTO matches (pair_id, rows, cols, data) VALUES (?, ?, 2, ?)", IdOf(pair),
         matches.size(), AsBlob(matches));
  if (!provenance) return;
  db.Run("UPDATE tiepoint_pairs SET match_recipe_id = ?, match_inputs = ? WHERE pair_id = ?",
         provenance->recipe, provenance->inputs, IdOf(pair));
}

Matches ReadMatches(Connection& db, ImagePair pair) {
  Matches matches;
  db.ForEach(
      "SELECT rows, data FROM matches WHERE pair_id = ?",
      [&](Row& row) { matches = NextMatches(db, pair, row); }, IdOf(pair));
  return matches;
}

void WriteGeometry(Connection& db, ImagePair pair, const TwoViewGeometry& geometry,
                   PairOutcome outcome, PairCounts counts, Provenance provenance,
                   InlierCells cells) {
  WriteGeometryRow(db, pair, geometry);
  ForgetHiddenInliers(db, pair);
  db.Run(R"(INSERT INTO tiepoint_pairs (verify_recipe_id, verify_inputs, outcome, on_overlay,
              coherent, inliers, guided, first_cells, second_cells, pair_id)
            VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)
            ON CONFLICT (pair_id) DO UPDATE SET verify_recipe_id = ?1, verify_inputs = ?2,
              outcome = ?3, on_overlay = ?4, coherent = ?5, inliers = ?6, guided = ?7,
              first_cells = ?8, second_cells = ?9)",
         provenance.recipe, provenance.inputs, outcome, UnlessSkipped(counts.on_overlay),
         UnlessSkipped(counts.coherent), UnlessSkipped(counts.inliers),
         UnlessSkipped(counts.guided), cells[0], cells[1], IdOf(pair));
}

TwoViewGeometry ReadGeometry(Connection& db, ImagePair pair) {
  TwoViewGeometry geometry;
  db.ForEach(
      R"(SELECT rows, data, config, F, E, H, qvec, tvec FROM two_view_geometries
           WHERE pair_id = ?1 AND rows > 0
         UNION ALL SELECT rows, data, config, F, E, H, qvec, tvec FROM tiepoint_rejected
           WHERE pair_id = ?1
         UNION ALL SELECT kept.rows, kept.data, kept.config, F, E, H, qvec, tvec
           FROM tiepoint_withheld AS kept JOIN two_view_geometries USING (pair_id)
           WHERE pair_id = ?1)",
      [&](Row& row) {
        geometry.inliers = NextMatches(db, pair, row);
        geometry.kind = NextKind(row);
        geometry.fundamental = NextMatrix(row);
        geometry.essential = NextMatrix(row);
        geometry.homography = NextMatrix(row);
        geometry.pose = NextPose(row);
        if (geometry.pose && geometry.pose->translation == RelativePose().translation &&
            geometry.kind != PairKind::kPanoramic) {
          geometry.pose.reset();
        }
      },
      IdOf(pair));
  return geometry;
}

std::map<ImagePair, RelativePose> ReadPoses(Connection& db) {
  std::map<ImagePair, RelativePose> poses;
  db.ForEach(R"(SELECT pair_id, qvec, tvec FROM two_view_geometries WHERE rows > 0
                UNION ALL SELECT pair_id, qvec, tvec FROM tiepoint_rejected)",
             [&](Row& row) {
               const ImagePair pair = PairOf(row.Integer());
               if (const std::optional<RelativePose> pose = NextPose(row)) poses[pair] = *pose;
             });
  return poses;
}

std::map<ImagePair, PairKind> ReadKinds(Connection& db) {
  std::map<ImagePair, PairKind> kinds;
  db.ForEach("SELECT pair_id, config FROM two_view_geometries WHERE rows > 0", [&](Row& row) {
    PairKind& kind = kinds[PairOf(row.Integer())];
    kind = NextKind(row);
  });
  return kinds;
}

void RejectPair(Connection& db, ImagePair pair) {
  db.Run(R"(REPLACE INTO tiepoint_rejected (pair_id, rows, cols, data, config, F, E, H, qvec, tvec)
            SELECT pair_id, rows, cols, data, config, F, E, H, qvec, tvec FROM two_view_geometries
            WHERE pair_id = ?)",
         IdOf(pair));
  WriteGeometryRow(db, pair, {});
  SetOutcome(db, pair, PairOutcome::kContradictsTheViewGraph);
}

void RestorePair(Connection& db, ImagePair pair) {
  WriteGeometryRow(db, pair, ReadGeometry(db, pair));
  ForgetHiddenInliers(db, pair);
  SetOutcome(db, pair, PairOutcome::kVerified);
}

void WithholdPair(Connection& db, ImagePair pair) {
  db.Run(R"(INSERT INTO tiepoint_withheld (pair_id, rows, data, config)
            SELECT pair_id, rows, data, config FROM two_view_geometries WHERE pair_id = ?)",
         IdOf(pair));
  db.Run("UPDATE two_view_geometries SET rows = 0, data = NULL, config = 0 WHERE pair_id = ?",
         IdOf(pair));
}

void ReleasePair(Connection& db, ImagePair pair) {
  db.Run(R"(UPDATE two_view_geometries SET (rows, data, config) =
              (SELECT rows, data, config FROM tiepoint_withheld WHERE pair_id = ?1)
            WHERE pair_id = ?1)",
         IdOf(pair));
  db.Run("DELETE FROM tiepoint_withheld WHERE pair_id = ?", IdOf(pair));
}

}  // namespace tiepoint
