#pragma once

// The records of pairs, the plan, and raw matches. Everything that is stored for a pair runs from
// the image with the lower id to the other.

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <span>

#include "base/pair_counts.h"
#include "database/images.h"
#include "database/provenance.h"
#include "tiepoint/two_view.h"

namespace tiepoint {

// COLMAP's id of a pair is this number times the lower image id, plus the higher.
constexpr std::int64_t kPairIdBase = 2147483647;

// Two images in the database's order, in which `first` is the lower id.
struct ImagePair {
  // Returns the pair of two images, which may come in either order.
  static ImagePair Of(ImageId a, ImageId b) { return a < b ? ImagePair{a, b} : ImagePair{b, a}; }
  static ImagePair FromId(std::int64_t id) { return {id / kPairIdBase, id % kPairIdBase}; }

  std::int64_t Id() const { return kPairIdBase * first + second; }
  // Returns the image that is not `id`, which must be one of the two.
  ImageId Other(ImageId id) const { return id == first ? second : first; }

  auto operator<=>(const ImagePair&) const = default;

  ImageId first = 0;
  ImageId second = 0;
};

// Says where a pair's inliers lie. Each of its two images is divided into 8 by 8 cells, and has a
// bit for each cell that holds an inlier.
using InlierGridMasks = std::array<std::uint64_t, 2>;
inline constexpr InlierGridMasks kUnknownInlierGridMasks{~std::uint64_t{0}, ~std::uint64_t{0}};

// What the view graph, or the user, says of a verified pair. A pair keeps its verified inliers
// whatever the verdict, and only the first two let it be published.
enum class PairVerdict : std::uint8_t {
  kAccepted,
  // There is evidence against the pair, but not enough to reject it.
  kDisputed,
  // The pair contradicts the known poses, or the rotations of the other pairs.
  kContradicted,
  kLookAlike,
  kExcluded,
};

// What a database holds for one pair, without the arrays. A count is empty until its stage has run,
// and a result with a count but no provenance is foreign.
struct PairRecord {
  bool HasForeignMatches() const { return match_count && !match_provenance; }
  bool HasForeignGeometry() const { return verified_inlier_count && !geometry_provenance; }
  bool IsForeign() const { return HasForeignMatches() || HasForeignGeometry(); }

  // Tells whether verification found a geometry, whatever the view graph says of it.
  bool IsVerified() const { return verified_inlier_count > 0; }

  // Returns the verdict on a verified pair. One that has not been judged yet counts as accepted.
  PairVerdict Verdict() const {
    if (outcome == PairOutcome::kContradictsTheViewGraph) return PairVerdict::kContradicted;
    if (outcome == PairOutcome::kLookAlike) return PairVerdict::kLookAlike;
    if (outcome == PairOutcome::kExcluded) return PairVerdict::kExcluded;
    return is_disputed ? PairVerdict::kDisputed : PairVerdict::kAccepted;
  }

  // Sets `outcome` and `is_disputed` of a verified pair.
  void SetVerdict(PairVerdict verdict);

  // Tells whether the pair has passed verification, and no verdict rejects it.
  bool IsAccepted() const {
    return IsVerified() &&
           (Verdict() == PairVerdict::kAccepted || Verdict() == PairVerdict::kDisputed);
  }

  // Tells whether mappers get the pair's geometry, with all of its inliers or a selection.
  bool IsPublished() const { return published_inlier_count > 0 || selection_hash; }

  // Tells whether a pair is accepted, but the job that verified it has not come to publish it.
  bool AwaitsPublishing() const { return IsAccepted() && !published_inlier_count; }

  // Tells whether an accepted pair is kept from mappers, because it is stale or an image is left
  // out.
  bool IsWithheld() const { return IsAccepted() && !IsPublished() && !AwaitsPublishing(); }

  // Returns the number of verified inliers, which is 0 for a rejected pair. The result is empty if
  // the pair is withheld or yet to be verified.
  std::optional<int> InlierCount() const {
    if (!verified_inlier_count || IsWithheld()) return std::nullopt;
    return IsAccepted() ? verified_inlier_count : 0;
  }

  // Tells whether the pair still has to be matched, verified or published.
  bool IsUnfinished() const { return !InlierCount() || AwaitsPublishing(); }

  // Returns how many of its inliers a mapper gets.
  int PublishedInlierCount() const { return IsAccepted() ? published_inlier_count.value_or(0) : 0; }

  // Returns how many of the verified inliers, which come first, were found without guidance.
  std::size_t UnguidedInlierCount() const {
    const int all = verified_inlier_count.value_or(0);
    return std::max(0, counts.inliers >= 0 ? std::min(counts.inliers, all) : all);
  }

  std::optional<int> match_count;
  std::optional<Provenance> match_provenance;
  // This counts the verified inliers, with those that guided matching added.
  std::optional<int> verified_inlier_count;
  std::optional<Provenance> geometry_provenance;
  // Only a pair that Tiepoint has verified goes through the guided stage, and so has this.
  std::optional<Provenance> guided_provenance;
  std::optional<PairOutcome> outcome;
  // This marks an accepted pair against which there is evidence that was not enough to reject it.
  bool is_disputed = false;
  PairMatchCounts counts;
  InlierGridMasks inlier_grid_masks = kUnknownInlierGridMasks;
  // This counts the inliers in COLMAP's table, and is empty if the pair has no row there.
  std::optional<int> published_inlier_count;
  // This is the hash of those inliers, if they are a selection from the verified ones.
  std::optional<Hash> selection_hash;
};

// Returns the record of every pair that is planned or has any result.
std::map<ImagePair, PairRecord> ReadPairs(Connection& db);

bool HasPlannedPairs(Connection& db);

// Adds the pair to the plan, unless it is there already.
void AddPairToPlan(Connection& db, ImagePair pair);

// Removes the pair's results, and leaves it in the plan.
void ClearPairResults(Connection& db, ImagePair pair);

// Removes the pair's results, and takes it out of the plan.
void DeletePair(Connection& db, ImagePair pair);

// Stores the raw matches of a planned pair that has no results. Imported ones have no provenance.
void WriteMatches(Connection& db, ImagePair pair, std::span<const Match> matches,
                  std::optional<Provenance> provenance);

// Returns the pair's raw matches, or none if it has not been matched.
Matches ReadMatches(Connection& db, ImagePair pair);

// Reads a pair's matches from the next two columns of a row, which are `rows` and `data`.
Matches ReadMatchColumns(const Connection& db, ImagePair pair, QueryRow& row);

}  // namespace tiepoint
