#include "database/pairs.h"

#include <fmt/format.h>

namespace tiepoint {
namespace {

// Reads the next two columns, a recipe's id and a hash of inputs.
std::optional<Provenance> ReadProvenanceColumns(QueryRow& row) {
  const std::optional<RecipeId> recipe = row.Optional<RecipeId>();
  const Hash inputs = row.As<Hash>();
  if (!recipe) return std::nullopt;
  return Provenance{*recipe, inputs};
}

}  // namespace

void PairRecord::SetVerdict(PairVerdict verdict) {
  is_disputed = verdict == PairVerdict::kDisputed;
  switch (verdict) {
    case PairVerdict::kAccepted:
    case PairVerdict::kDisputed:
      // Another program's pair has no outcome of Tiepoint's verification.
      outcome = HasForeignGeometry() ? std::nullopt : std::optional(PairOutcome::kVerified);
      break;
    case PairVerdict::kContradicted:
      outcome = PairOutcome::kContradictsTheViewGraph;
      break;
    case PairVerdict::kLookAlike:
      outcome = PairOutcome::kLookAlike;
      break;
    case PairVerdict::kExcluded:
      outcome = PairOutcome::kExcluded;
      break;
  }
}

std::map<ImagePair, PairRecord> ReadPairs(Connection& db) {
  std::map<ImagePair, PairRecord> pairs;
  const auto next_record = [&](QueryRow& row) -> PairRecord& {
    return pairs[ImagePair::FromId(row.Integer())];
  };
  db.ForEach(
      R"(SELECT pair_id, match_recipe_id, match_inputs, verify_recipe_id, verify_inputs,
                  outcome, on_overlay, coherent, inliers, guided, first_cells, second_cells
                FROM tiepoint_pairs)",
      [&](QueryRow& row) {
        PairRecord& record = next_record(row);
        record.match_provenance = ReadProvenanceColumns(row);
        record.geometry_provenance = ReadProvenanceColumns(row);
        record.outcome = row.Optional<PairOutcome>();
        PairMatchCounts& counts = record.counts;
        for (int* count : {&counts.on_overlay, &counts.coherent, &counts.inliers, &counts.guided})
          *count = row.Optional<int>().value_or(*count);
        for (std::uint64_t& cells : record.inlier_grid_masks)
          cells = row.Optional<std::uint64_t>().value_or(cells);
      });
  db.ForEach("SELECT pair_id FROM tiepoint_disputed",
             [&](QueryRow& row) { next_record(row).is_disputed = true; });
  db.ForEach("SELECT pair_id, rows FROM matches", [&](QueryRow& row) {
    PairRecord& record = next_record(row);
    record.match_count = row.As<int>();
  });
  // A pair without a row in the next table is rejected or foreign, and is as it was published.
  db.ForEach("SELECT pair_id, rows FROM two_view_geometries", [&](QueryRow& row) {
    PairRecord& record = next_record(row);
    record.published_inlier_count = row.As<int>();
    record.verified_inlier_count = record.published_inlier_count;
  });
  db.ForEach(R"(SELECT pair_id, verified.rows + ifnull(guided.rows, 0), recipe_id, inputs
                FROM tiepoint_verified AS verified LEFT JOIN tiepoint_guided AS guided
                  USING (pair_id))",
             [&](QueryRow& row) {
               PairRecord& record = next_record(row);
               record.verified_inlier_count = row.As<int>();
               record.guided_provenance = ReadProvenanceColumns(row);
             });
  db.ForEach("SELECT pair_id, inliers_hash FROM tiepoint_selections WHERE saved_verified IS NULL",
             [&](QueryRow& row) {
               PairRecord& record = next_record(row);
               record.selection_hash = row.As<Hash>();
             });
  // Only a reader meets the selections of pairs that another program has written. It counts the
  // saved inliers that the next job will give back.
  db.ForEach(R"(SELECT pair_id, inliers_hash, data,
                  (length(saved_verified) + ifnull(length(saved_guided), 0)) / 8
                FROM tiepoint_selections JOIN two_view_geometries USING (pair_id)
                WHERE saved_verified NOT NULL AND rows > 0)",
             [&](QueryRow& row) {
               PairRecord& record = next_record(row);
               const Hash selected = row.As<Hash>();
               if (HashOf(row.Bytes()) != selected) return;
               record.selection_hash = selected;
               record.verified_inlier_count = row.As<int>();
             });
  return pairs;
}

bool HasPlannedPairs(Connection& db) {
  return db.QueryInteger("SELECT 1 FROM tiepoint_pairs LIMIT 1").has_value();
}

void AddPairToPlan(Connection& db, ImagePair pair) {
  db.Run("INSERT OR IGNORE INTO tiepoint_pairs (pair_id) VALUES (?)", pair.Id());
}

void ClearPairResults(Connection& db, ImagePair pair) {
  DeletePair(db, pair);
  AddPairToPlan(db, pair);
}

void DeletePair(Connection& db, ImagePair pair) {
  db.Run("DELETE FROM matches WHERE pair_id = ?", pair.Id());
  db.Run("DELETE FROM two_view_geometries WHERE pair_id = ?", pair.Id());
  db.Run("DELETE FROM tiepoint_verified WHERE pair_id = ?", pair.Id());
  db.Run("DELETE FROM tiepoint_guided WHERE pair_id = ?", pair.Id());
  db.Run("DELETE FROM tiepoint_selections WHERE pair_id = ?", pair.Id());
  db.Run("DELETE FROM tiepoint_disputed WHERE pair_id = ?", pair.Id());
  db.Run("DELETE FROM tiepoint_pairs WHERE pair_id = ?", pair.Id());
}

void WriteMatches(Connection& db, ImagePair pair, std::span<const Match> matches,
                  std::optional<Provenance> provenance) {
  db.Run("INSERT INTO matches (pair_id, rows, cols, data) VALUES (?, ?, 2, ?)", pair.Id(),
         matches.size(), AsBlob(matches));
  if (!provenance) return;
  db.Run("UPDATE tiepoint_pairs SET match_recipe_id = ?, match_inputs = ? WHERE pair_id = ?",
         provenance->recipe, provenance->inputs, pair.Id());
}

Matches ReadMatches(Connection& db, ImagePair pair) {
  Matches matches;
  db.ForEach(
      "SELECT rows, data FROM matches WHERE pair_id = ?",
      [&](QueryRow& row) { matches = ReadMatchColumns(db, pair, row); }, pair.Id());
  return matches;
}

Matches ReadMatchColumns(const Connection& db, ImagePair pair, QueryRow& row) {
  const std::int64_t rows = row.Integer();
  std::optional<Matches> matches = FromBlob<Match>(row.Bytes(), rows);
  if (!matches) {
    db.Fail(fmt::format("the matches of images {} and {} are damaged", pair.first, pair.second));
  }
  return std::move(*matches);
}

}  // namespace tiepoint
