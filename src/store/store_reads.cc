// What the store reads from the file, because the catalog does not hold it.

#include <algorithm>
#include <utility>

#include "database/rigs.h"
#include "store/oriented_pairs.h"
#include "store/stale_pairs.h"
#include "store/store.h"

namespace tiepoint {

Features Store::FeaturesOf(ImageId id) {
  return Read([id](Connection& db) { return ReadFeatures(db, id); });
}

std::vector<Keypoint> Store::KeypointsOf(ImageId id) {
  return ToKeypoints(Read([id](Connection& db) { return ReadKeypoints(db, id); }));
}

std::vector<StoredPosition> Store::PositionsOf(std::span<const ImageId> ids) {
  return ReadAllButPairs([ids](Connection& db) {
    std::vector<StoredPosition> positions(ids.size());
    std::ranges::transform(ids, positions.begin(), [&](ImageId id) {
      return StoredPosition{ReadPosition(db, id), ReadCartesianPosition(db, id)};
    });
    return positions;
  });
}

bool Store::HasForeignPosition(ImageId id, Hash own_position,
                               const std::optional<std::array<double, 3>>& own_std_m) {
  return Read([&](Connection& db) {
    return tiepoint::HasForeignPosition(db, id, own_position, own_std_m);
  });
}

RigsAndFrames Store::Rigs() { return Read(&ReadRigsAndFrames); }

Matches Store::UncheckedMatchesOf(ImageId from, ImageId to) {
  const ImagePair pair = ImagePair::Of(from, to);
  return ReversedIfIdsDescend(Read([pair](Connection& db) { return ReadMatches(db, pair); }), from,
                              to);
}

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

std::map<ImagePair, RelativePose> Store::VerifiedPoses() { return Read(&ReadVerifiedPoses); }

// Only the rows of foreign pairs are read, so without any there is no need to wait for the queued
// writes of pairs.
std::set<ImagePair> Store::PairsWithStaleGeometry() {
  const auto find = [this](Connection& db) { return FindPairsWithStaleGeometry(db, catalog_); };
  const auto is_foreign = [](const auto& entry) { return entry.second.HasForeignGeometry(); };
  return std::ranges::any_of(catalog_.pairs, is_foreign) ? Read(find) : ReadAllButPairs(find);
}

std::filesystem::path Store::PhotoFolder() { return Read(&ReadPhotoFolder); }

SkippedNamesAndCauses Store::SkippedFiles() { return Read(&ReadSkippedFiles); }

ImageId Store::FirstImageIdAddedAfterPairList() {
  return Read(&ReadFirstImageIdAddedAfterPairList);
}

std::optional<Hash> Store::EarlierBackgroundsDigest() {
  return ReadAheadOfQueuedWrites(&ReadBackgroundsDigest);
}

std::optional<PairingRound> Store::EarlierPairingRound(int number) {
  return ReadAheadOfQueuedWrites([number](Connection& db) { return ReadPairingRound(db, number); });
}

std::optional<StoredCodebook> Store::EarlierCodebook() {
  return ReadAheadOfQueuedWrites(&ReadCodebook);
}

void Store::ForEachEarlierImageSignature(const std::function<void(ImageId, Hash, Blob)>& visit) {
  ReadAheadOfQueuedWrites([&](Connection& db) { ForEachImageSignature(db, visit); });
}

}  // namespace tiepoint
