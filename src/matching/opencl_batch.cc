#include "matching/opencl_batch.h"

#include <algorithm>

#include "matching/guide_band.h"

namespace tiepoint {
namespace {

constexpr std::size_t kMaxPairsPerOpenClBatch = 256;
// The sets of a batch of several pairs have at most this many descriptors, each of which is copied.
constexpr int kMaxDescriptorsPerOpenClBatch = 1 << 18;
// Its pairs have at most this many together, for which a guided search needs up to 48 bytes each.
constexpr int kMaxPairedDescriptorsPerOpenClBatch = 1 << 20;

const OpenClDescriptorSet& AsOpenClSet(const LoadedDescriptorSet* set) {
  return dynamic_cast<const OpenClDescriptorSet&>(*set);
}

// Appends `convert(point)` for each point to `values`, and returns the index of the first.
template <class T, class Convert>
int AppendForEachPoint(std::span<const GuidedMatchingKeypoint> points, std::vector<T>& values,
                       const Convert& convert) {
  const std::size_t first = values.size();
  values.resize(first + points.size());
  std::ranges::transform(points, values.begin() + first, convert);
  return static_cast<int>(first);
}

}  // namespace

OpenClBatch::OpenClBatch(std::span<const DescriptorSetPair> pairs) : pairs_(pairs) {
  int paired_descriptors = 0;
  for (const DescriptorSetPair& pair : pairs) {
    const OpenClDescriptorSet& first = AsOpenClSet(pair.first);
    const OpenClDescriptorSet& second = AsOpenClSet(pair.second);
    const int count = first.count + second.count;
    const bool fits = placed_pairs_.size() < kMaxPairsPerOpenClBatch &&
                      descriptor_count_ + count <= kMaxDescriptorsPerOpenClBatch &&
                      paired_descriptors + count <= kMaxPairedDescriptorsPerOpenClBatch;
    if (!placed_pairs_.empty() && (!fits || (pair.guide != nullptr) != guided())) break;
    placed_pairs_.push_back({Place(first), Place(second)});
    paired_descriptors += count;
  }
  pairs_ = pairs.first(placed_pairs_.size());
  if (!guided()) return;
  guide_arrays_.band_terms.reserve(paired_descriptors);
  for (std::size_t i = 0; i < pairs_.size(); ++i) AppendGuideArrays(pairs_[i], placed_pairs_[i]);
}

OpenClSetInBatch OpenClBatch::Place(const OpenClDescriptorSet& set) {
  const auto known = std::ranges::find(sets_, &set, &PlacedSet::set);
  if (known != sets_.end()) return {set.count, known->first_descriptor, 0, 0};
  sets_.push_back({&set, descriptor_count_});
  descriptor_count_ += set.count;
  return {set.count, sets_.back().first_descriptor, 0, 0};
}

void OpenClBatch::AppendGuideArrays(const DescriptorSetPair& pair, PlacedPair& placed) {
  using Point = GuidedMatchingKeypoint;
  const Guide guide = *pair.guide;
  const std::vector<Point>& first = AsOpenClSet(pair.first).points;
  const std::vector<Point>& second = AsOpenClSet(pair.second).points;
  placed.first.first_band_terms =
      AppendForEachPoint(first, guide_arrays_.band_terms,
                         [&](const Point& point) { return BandTermsInFirstImage(guide, point); });
  placed.second.first_band_terms =
      AppendForEachPoint(second, guide_arrays_.band_terms,
                         [&](const Point& point) { return BandTermsInSecondImage(guide, point); });
  if (!HasHomography(guide)) return;
  placed.first.first_for_homography =
      AppendForEachPoint(first, guide_arrays_.transferred_bearings,
                         [&](const Point& point) { return TransferByHomography(guide, point); });
  placed.second.first_for_homography =
      AppendForEachPoint(second, guide_arrays_.second_points, std::identity());
}

void OpenClBatch::AppendQueries(std::size_t pair, MatchDirection direction,
                                std::span<const std::uint32_t> queries,
                                OpenClSearchPlan& plan) const {
  const auto& [first, second] = placed_pairs_[pair];
  const bool forward = direction == MatchDirection::kForward;
  const int rows_per_task = guided() ? kClQueriesPerGuidedGroup : kClQueriesPerPlainGroup;
  const int begin = static_cast<int>(plan.query_of_row.size());
  plan.query_of_row.insert(plan.query_of_row.end(), queries.begin(), queries.end());
  const int end = static_cast<int>(plan.query_of_row.size());
  for (int row = begin; row < end; row += rows_per_task) {
    plan.tasks.push_back({forward ? first : second, forward ? second : first, row,
                          std::min(rows_per_task, end - row),
                          guided() ? pairs_[pair].guide->max_transfer_error_px : 0});
  }
}

}  // namespace tiepoint
