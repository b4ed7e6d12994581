// The store's changes to pairs.

#include "database/published_geometry.h"
#include "store/oriented_pairs.h"
#include "store/store.h"

namespace tiepoint {
namespace {

GeometryOwner OwnerOf(const PairRecord& record) {
  return record.HasForeignGeometry() ? GeometryOwner::kOtherProgram : GeometryOwner::kTiepoint;
}

}  // namespace

void Store::KeepVerifiedInliers(ImageId from, ImageId to, Matches inliers) {
  recent_inliers_.Put(ImagePair::Of(from, to), inliers.size(),
                      [&] { return ReversedIfIdsDescend(std::move(inliers), from, to); });
}

std::size_t Store::PlanPairs(std::span<const ImagePair> pairs) {
  std::vector<ImagePair> added;
  for (const ImagePair pair : pairs) {
    if (catalog_.pairs.try_emplace(pair).second) added.push_back(pair);
  }
  const std::size_t count = added.size();
  Enqueue([added = std::move(added)](Connection& db) {
    for (const ImagePair pair : added) AddPairToPlan(db, pair);
  });
  return count;
}

void Store::RemovePairs(std::vector<ImagePair> pairs) {
  for (const ImagePair pair : pairs) catalog_.pairs.erase(pair);
  Enqueue([pairs = std::move(pairs)](Connection& db) {
    for (const ImagePair pair : pairs) DeletePair(db, pair);
  });
}

DatabaseWriter::Task Store::CatalogMatchesAndMakeWriteTask(ImageId from, ImageId to,
                                                           RawMatches matches) {
  const ImagePair pair = ImagePair::Of(from, to);
  const auto [entry, is_new] = catalog_.pairs.try_emplace(pair);
  PairRecord& record = entry->second;
  // Most pairs are only planned, and their rows need no clearing.
  const bool needs_clearing =
      is_new || record.match_count || record.verified_inlier_count || record.outcome;
  record = {};
  record.match_count = matches.matches.size();
  record.match_provenance = matches.provenance;
  return [pair, needs_clearing, stored = ReversedIfIdsDescend(std::move(matches.matches), from, to),
          provenance = matches.provenance](Connection& db) {
    if (needs_clearing) ClearPairResults(db, pair);
    WriteMatches(db, pair, stored, provenance);
  };
}

void Store::PutMatches(ImageId from, ImageId to, RawMatches matches) {
  const std::size_t bytes = matches.matches.size() * sizeof(Match);
  Enqueue(CatalogMatchesAndMakeWriteTask(from, to, std::move(matches)), bytes, "match");
}

void Store::PutGeometry(ImageId from, ImageId to, PairGeometryResults results,
                        std::optional<RawMatches> new_matches) {
  const std::size_t match_count = new_matches ? new_matches->matches.size() : 0;
  DatabaseWriter::Task write_matches;
  if (new_matches)
    write_matches = CatalogMatchesAndMakeWriteTask(from, to, std::move(*new_matches));
  results = ReversedIfIdsDescend(std::move(results), from, to);
  const std::size_t inlier_count = results.verified.inliers.size() + results.guided.inliers.size();

  const ImagePair pair = ImagePair::Of(from, to);
  PairRecord& record = catalog_.pairs.at(pair);
  recent_inliers_.Put(pair, inlier_count, [&] { return results.Combined().inliers; });
  // A pair that is verified again keeps its verdict until the next one.
  if (inlier_count == 0) {
    record.is_disputed = false;
  } else if (record.IsVerified() && !record.IsAccepted()) {
    results.outcome = record.outcome.value_or(results.outcome);
  }
  const bool is_rejected = results.outcome != PairOutcome::kVerified;
  const bool had_published_row = record.published_inlier_count.has_value();
  record.verified_inlier_count = inlier_count;
  record.published_inlier_count = is_rejected ? std::optional(0) : std::nullopt;
  record.selection_hash.reset();
  record.geometry_provenance = results.verified_provenance;
  record.guided_provenance.reset();
  if (inlier_count > 0) record.guided_provenance = results.guided_provenance;
  record.outcome = results.outcome;
  record.counts = results.counts;
  record.inlier_grid_masks = results.inlier_grid_masks;
  Enqueue(
      [pair, is_rejected, had_published_row, write_matches = std::move(write_matches),
       results = std::move(results)](Connection& db) {
        if (write_matches) write_matches(db);
        WriteGeometryResults(db, pair, results);
        if (had_published_row) DeletePublishedGeometry(db, pair);
        if (is_rejected) WriteRejection(db, pair);
      },
      (match_count + inlier_count) * sizeof(Match), "verify");
}

void Store::SetVerdict(ImagePair pair, PairVerdict verdict) {
  PairRecord& record = catalog_.pairs.at(pair);
  record.SetVerdict(verdict);
  Enqueue([pair, record](Connection& db) { WritePairVerdict(db, pair, record); });
}

void Store::PutUserPairLists(UserPairLists lists) {
  if (lists == catalog_.user_pair_lists) return;
  catalog_.user_pair_lists = lists;
  Write([lists = std::move(lists)](Connection& db) {
    WriteUserPairList(db, kExcludePairsOption, lists.excluded);
    WriteUserPairList(db, kKeepPairsOption, lists.kept);
  });
}

bool Store::PublishAllInliers(ImagePair pair) {
  PairRecord& record = catalog_.pairs.at(pair);
  if (record.published_inlier_count == record.verified_inlier_count) return false;
  record.published_inlier_count = record.verified_inlier_count;
  record.selection_hash.reset();
  Enqueue([pair, owner = OwnerOf(record)](Connection& db) {
    tiepoint::PublishAllInliers(db, pair, owner);
  });
  return true;
}

bool Store::PublishSelectedInliers(ImageId from, ImageId to, Matches inliers) {
  const ImagePair pair = ImagePair::Of(from, to);
  PairRecord& record = catalog_.pairs.at(pair);
  if (std::ssize(inliers) == record.verified_inlier_count) return PublishAllInliers(pair);
  inliers = ReversedIfIdsDescend(std::move(inliers), from, to);
  const Hash hash = HashOf(inliers);
  if (record.selection_hash == hash) return false;
  record.published_inlier_count = inliers.size();
  record.selection_hash = hash;
  const std::size_t bytes = inliers.size() * sizeof(Match);
  Enqueue([pair, owner = OwnerOf(record), inliers = std::move(inliers)](
              Connection& db) { tiepoint::PublishSelectedInliers(db, pair, owner, inliers); },
          bytes, "publish");
  return true;
}

void Store::Unpublish(ImagePair pair) {
  PairRecord& record = catalog_.pairs.at(pair);
  if (record.published_inlier_count && !record.IsPublished()) return;
  record.published_inlier_count = 0;
  record.selection_hash.reset();
  Enqueue([pair, owner = OwnerOf(record)](Connection& db) { PublishNoInliers(db, pair, owner); });
}

}  // namespace tiepoint
