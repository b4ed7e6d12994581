#pragma once

// COLMAP's `two_view_geometries`, which holds what is published of each pair. A pair that is
// published only in part has a *selection*: a private row with the hash of its published inliers.
//
// A foreign geometry is in COLMAP's table alone while all of it is published. Otherwise its inliers
// are kept in the private table of verified geometry.

#include <map>
#include <vector>

#include "database/pairs.h"

namespace tiepoint {

// Returns what a mapper gets of the pair, which is empty if it is rejected or withheld.
TwoViewGeometry ReadPublishedGeometry(Connection& db, ImagePair pair);

// Returns the kind of every pair that has a geometry in COLMAP's table.
std::map<ImagePair, PairKind> ReadPublishedKinds(Connection& db);

// Says whose geometry a pair has. All of a foreign row but its inliers stays as it was written.
enum class GeometryOwner : std::uint8_t { kTiepoint, kOtherProgram };

// Publishes a verified pair with all of its inliers.
void PublishAllInliers(Connection& db, ImagePair pair, GeometryOwner owner);

// Publishes a verified pair with only these of its inliers.
void PublishSelectedInliers(Connection& db, ImagePair pair, GeometryOwner owner,
                            std::span<const Match> inliers);

// Gives a verified pair an empty row, which tells COLMAP that it is rejected. Its verified geometry
// stays.
void PublishNoInliers(Connection& db, ImagePair pair, GeometryOwner owner);

// Removes the row of a pair whose geometry is Tiepoint's, which tells COLMAP that it is yet to be
// verified.
void DeletePublishedGeometry(Connection& db, ImagePair pair);

// Writes the empty row of a rejected pair that has no row.
void WriteRejection(Connection& db, ImagePair pair);

// Returns the pairs that have a selection, but whose row no longer holds the selected inliers.
std::vector<ImagePair> FindPairsWithChangedSelection(Connection& db);

// When another program writes the row of a pair that has a selection, a trigger sets the verified
// inliers aside. This gives them back to the pair, now foreign, if that program has left the
// published ones as they were, as when it only corrects a pose. Otherwise it drops them.
void RestoreInliersOfEditedPairs(Connection& db);

}  // namespace tiepoint
