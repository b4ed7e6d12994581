// The parts of the store that concern pairs.

#include "database/published_geometry.h"
#include "store/oriented_pairs.h"
#include "store/store.h"

namespace tiepoint {
namespace {

GeometryOwner OwnerOf(const PairRecord& record) {
  return record.HasForeignGeometry() ? GeometryOwner::kOtherProgram : GeometryOwner::kTiepoint;
}

}  // namespace

Matches Store::MatchesOf(ImageId from, ImageId to) {
  return Read([&](Connection& db) { return ReadMatchesBetween(db, catalog_, from, to); });
}

TwoViewGeometry Store::VerifiedGeometryOf(ImageId from, ImageId to) {
  return Read([&](Connection& db) { return ReadVerifiedGeometryBetween(db, catalog_, from, to); });
}

PairGeometryResults Store::GeometryResultsOf(ImageId from, ImageId to) {
  const ImagePair pair = ImagePair::Of(from, to);
  return Read([&](Connection& db) {
    PairGeometryResults results =
        ReversedIfIdsDescend(ReadGeometryResults(db, pair, catalog_.pairs.at(pair)), from, to);
    RequireMatchIndicesInRange(db, catalog_, results.verified.inliers, from, to);
    return results;
  });
}

std::vector<Matches> Store::VerifiedInliersOf(std::span<const ImagePair> pairs) {
  // Those that are not in memory are read in batches, between which the job can stop.
  constexpr std::size_t kPairsPerBatch = 1024;
  std::vector<Matches> inliers(pairs.size());
  std::vector<std::size_t> unread;
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    if (std::optional<Matches> recent = recent_inliers_.Take(pairs[i])) {
      inliers[i] = std::move(*recent);
    } else {
      unread.push_back(i);
    }
    if (unread.empty() || (unread.size() < kPairsPerBatch && i + 1 < pairs.size())) continue;
    Read([&](Connection& db) {
      for (const std::size_t index : std::exchange(unread, {})) {
        const ImagePair pair = pairs[index];
        inliers[index] = ReadVerifiedInliers(db, pair);
        RequireMatchIndicesInRange(db, catalog_, inliers[index], pair.first, pair.second);
      }
    });
  }
  return inliers;
}

void Store::KeepVerifiedInliers(ImageId from, ImageId to, Matches inliers) {
  recent_inliers_.Put(ImagePair::Of(from, to), ReversedIfIdsDescend(std::move(inliers), from, to));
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
  recent_inliers_.Put(pair, results.Combined().inliers);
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
