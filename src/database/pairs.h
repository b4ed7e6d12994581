#pragma once

// Matches and geometry run from a pair's first image to its second.

#include <map>
#include <optional>
#include <span>

#include "base/pair_counts.h"
#include "database/images.h"
#include "tiepoint/two_view.h"

namespace tiepoint {

// A pair's id is this times the lower image id, plus the higher.
constexpr std::int64_t kPairIdBase = 2147483647;

struct ImagePair {
  ImageId first = 0;  // The lower id.
  ImageId second = 0;

  static ImagePair Of(ImageId a, ImageId b) { return a < b ? ImagePair{a, b} : ImagePair{b, a}; }
  auto operator<=>(const ImagePair&) const = default;
};

// What a result was made from.
struct Provenance {
  RecipeId recipe = 0;
  Hash inputs = 0;
};

// For each of a pair's images, a bit for each of its 8 by 8 cells that holds an inlier.
using InlierCells = std::array<std::uint64_t, 2>;
inline constexpr InlierCells kUnknownCells{~std::uint64_t{0}, ~std::uint64_t{0}};

// A result that has rows but no provenance comes from another program.
struct PairRecord {
  std::optional<int> match_count;  // Empty if the pair is only planned.
  std::optional<Provenance> matched;
  std::optional<int> inlier_count;  // Empty until it has been verified; 0 if it was rejected.
  std::optional<Provenance> verified;
  std::optional<PairOutcome> outcome;
  PairCounts counts;
  InlierCells cells = kUnknownCells;
  bool withheld = false;  // Its inliers are kept where no mapper sees them.

  bool HasForeignMatches() const { return match_count && !matched; }
  bool HasForeignGeometry() const { return inlier_count && !verified; }
  bool IsForeign() const { return HasForeignMatches() || HasForeignGeometry(); }
};

// Every pair that is planned or has any result.
std::map<ImagePair, PairRecord> ReadPairs(Connection& db);

bool HasPlannedPairs(Connection& db);
void PlanPair(Connection& db, ImagePair pair);

// Removes the pair's results, and leaves it planned.
void ClearPair(Connection& db, ImagePair pair);

void DeletePair(Connection& db, ImagePair pair);

// The pair must be planned, and clear. Imported matches have no provenance.
void WriteMatches(Connection& db, ImagePair pair, std::span<const Match> matches,
                  std::optional<Provenance> provenance);
Matches ReadMatches(Connection& db, ImagePair pair);

void WriteGeometry(Connection& db, ImagePair pair, const TwoViewGeometry& geometry,
                   PairOutcome outcome, PairCounts counts, Provenance provenance,
                   InlierCells cells = kUnknownCells);

// These two include the pairs that the view graph rejected, and the first also withheld ones.
TwoViewGeometry ReadGeometry(Connection& db, ImagePair pair);
std::map<ImagePair, RelativePose> ReadPoses(Connection& db);

// Of the verified pairs.
std::map<ImagePair, PairKind> ReadKinds(Connection& db);

// Moves a verified pair's geometry out of a mapper's sight, or back.
void RejectPair(Connection& db, ImagePair pair);
void RestorePair(Connection& db, ImagePair pair);

// Takes a verified pair's inliers out of a mapper's sight while they are out of date, or puts them
// back. Neither changes anything else, so another program's row comes back as it was.
void WithholdPair(Connection& db, ImagePair pair);
void ReleasePair(Connection& db, ImagePair pair);

}  // namespace tiepoint
