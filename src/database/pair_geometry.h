#pragma once

// The verified geometry of pairs. Verification and guided matching each keep their result in a
// private table; published_geometry.h deals with what a mapper gets of those.

#include <map>
#include <vector>

#include "database/pairs.h"

namespace tiepoint {

// What verification and guided matching found for one pair. A rejected pair has empty geometries.
struct PairGeometryResults {
  // Returns the verified inliers and then the guided ones, with the models that fit them all.
  TwoViewGeometry Combined() const;

  PairOutcome outcome = PairOutcome::kNoConsistentGeometry;
  PairMatchCounts counts = {};
  InlierGridMasks inlier_grid_masks = kUnknownInlierGridMasks;

  Provenance verified_provenance = {};
  TwoViewGeometry verified = {};
  // These are the exact models on bearings, from which guided matching can start again.
  std::vector<double> serialized_models = {};

  Provenance guided_provenance = {};
  // This has the refitted models, and only the inliers that guided matching added.
  TwoViewGeometry guided = {};
};

// Replaces the pair's rows in the private tables. It publishes nothing.
void WriteGeometryResults(Connection& db, ImagePair pair, const PairGeometryResults& results);

// Returns what WriteGeometryResults() stored for the pair that has this record.
PairGeometryResults ReadGeometryResults(Connection& db, ImagePair pair, const PairRecord& record);

// Stores the verdict that the record of a verified pair has.
void WritePairVerdict(Connection& db, ImagePair pair, const PairRecord& record);

// Returns the pair's geometry with all of its verified inliers, whether or not they are published.
TwoViewGeometry ReadVerifiedGeometry(Connection& db, ImagePair pair);

// Returns only the inliers of ReadVerifiedGeometry(), and is quicker.
Matches ReadVerifiedInliers(Connection& db, ImagePair pair);

// Returns all the rest, for a pair that Tiepoint has verified.
TwoViewGeometry ReadVerifiedModels(Connection& db, ImagePair pair);

// Returns the relative pose of every pair that Tiepoint has verified and that has one.
std::map<ImagePair, RelativePose> ReadVerifiedPoses(Connection& db);

}  // namespace tiepoint
