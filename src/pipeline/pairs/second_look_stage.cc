// The choice of pairs rests on their counts of coherent matches, which a second look leaves as they
// are. So a rerun chooses the pairs that a fresh run would.

#include "pipeline/pairs/second_look_stage.h"

#include <algorithm>
#include <map>
#include <set>

namespace tiepoint {
namespace {

// An image is weak if all its pairs together have fewer coherent matches than this. More pairs
// would add nothing to the pose of another image.
constexpr int kMinCoherentMatchesOfStrongImage = 2000;
// A pair is weak if it has fewer than this many times the inliers that verification asks for.
constexpr int kMinInliersFactorOfStrongPair = 4;
// This bounds the cost of a weak image, however many pairs it has.
constexpr std::size_t kSecondLooksPerImage = 8;

int CoherentMatchesOf(const PairRecord& record) {
  if (record.HasForeignGeometry()) return record.verified_inlier_count.value_or(0);
  return std::max(record.counts.coherent, 0);
}

bool HasHadSecondLook(const PairRecord& record, const Recipes& recipes) {
  return record.geometry_provenance && record.geometry_provenance->recipe == recipes.second_look;
}

// Matches that another program made, or that the user imported, are verified as they are.
bool CanHaveSecondLook(const Catalog& catalog, ImagePair pair, const PairRecord& record) {
  const std::optional<FeatureType> type = catalog.images.at(pair.first).feature_type;
  return record.match_provenance && record.geometry_provenance && type &&
         type == catalog.images.at(pair.second).feature_type;
}

std::map<ImageId, std::vector<ImagePair>> WeakPairsOfWeakImages(const Catalog& catalog,
                                                                int min_inliers) {
  std::map<ImageId, std::int64_t> strengths;
  for (const auto& [pair, record] : catalog.pairs) {
    if (CoherentMatchesOf(record) == 0 || catalog.IsLeftOut(pair)) continue;
    for (const ImageId id : {pair.first, pair.second}) strengths[id] += CoherentMatchesOf(record);
  }
  std::map<ImageId, std::vector<ImagePair>> weak;
  for (const auto& [pair, record] : catalog.pairs) {
    if (CoherentMatchesOf(record) / kMinInliersFactorOfStrongPair >= min_inliers) continue;
    for (const ImageId id : {pair.first, pair.second}) {
      if (strengths[id] < kMinCoherentMatchesOfStrongImage && !catalog.IsLeftOut(pair) &&
          CanHaveSecondLook(catalog, pair, record)) {
        weak[id].push_back(pair);
      }
    }
  }
  return weak;
}

std::set<ImagePair> PairsDueSecondLook(const PairStageOptions& options, Store& store) {
  const Catalog& catalog = store.catalog();
  std::set<ImagePair> due;
  for (const auto& [id, pairs] : WeakPairsOfWeakImages(catalog, options.verify.min_inliers)) {
    // Ties go by the other image's content, and then by its name.
    using Promise = std::tuple<int, int, Hash, std::string_view>;
    std::vector<std::pair<Promise, ImagePair>> ranked;
    for (const ImagePair pair : pairs) {
      const PairRecord& record = catalog.pairs.at(pair);
      const ImageId other = pair.Other(id);
      ranked.emplace_back(Promise(CoherentMatchesOf(record), record.match_count.value_or(0),
                                  store.FeaturesHashOf(other), catalog.images.at(other).name),
                          pair);
    }
    std::ranges::sort(ranked, std::greater());
    ranked.resize(std::min(ranked.size(), kSecondLooksPerImage));
    for (const auto& [promise, pair] : ranked) due.insert(pair);
  }
  return due;
}

}  // namespace

void TakeSecondLooks(const PairStageOptions& options, PairScheduler& scheduler, Store& store) {
  if (!options.second_look) return;
  const Catalog& catalog = store.catalog();
  std::set<ImagePair> due = PairsDueSecondLook(options, store);
  std::vector<PairTask> tasks;
  for (const auto& [pair, record] : catalog.pairs) {
    if (HasHadSecondLook(record, options.recipes) && due.erase(pair) == 0 &&
        !catalog.IsLeftOut(pair)) {
      tasks.push_back({store.OrderByContent(pair), PairStage::kVerify});
    }
  }
  for (const ImagePair pair : due)
    tasks.push_back({store.OrderByContent(pair), PairStage::kSecondLook});
  scheduler.Run(std::move(tasks));
}

}  // namespace tiepoint
