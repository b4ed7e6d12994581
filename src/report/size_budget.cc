#include "report/size_budget.h"

#include <algorithm>

namespace tiepoint::report {
namespace {

// The page may take a fixed number of bytes, and some more for each image.
constexpr double kReportBaseBudgetBytes = 8e6;
constexpr double kReportBudgetBytesPerImage = 3600;

// These shares of the page's bytes go to each kind of content.
constexpr double kThumbnailShareOfReportBytes = 0.41;
constexpr double kKeypointShareOfReportBytes = 0.08;
constexpr double kPairShareOfReportBytes = 0.14;
constexpr double kMatchShareOfReportBytes = 0.29;
constexpr double kPointShareOfReportBytes = 0.08;

// These are the bytes that one item takes in the file, once it is deflated and in Base64.
constexpr double kReportBytesPerThumbnailByte = 1.35;
constexpr double kReportBytesPerKeypoint = 4.2;
constexpr double kReportBytesPerPair = 12;
constexpr double kReportBytesPerMatch = 8.2;
constexpr double kReportBytesPerPoint = 11;

constexpr double kMaxThumbnailBytes = 100e3;
constexpr double kMaxDrawnKeypointsPerImage = 3000;
// With more points, the 3D view would not turn smoothly.
constexpr double kMaxDrawnPoints = 150e3;

// The sample of one pair's matches is capped between these sizes. A smaller one would show nothing
// of the pair, so some pairs then get no sample at all.
constexpr std::size_t kMinCapOnDrawnMatchesPerPair = 24;
constexpr std::size_t kMaxDrawnMatchesPerPair = 600;

}  // namespace

ReportSizeBudget::ReportSizeBudget(std::size_t images) {
  const double bytes = kReportBaseBudgetBytes + kReportBudgetBytesPerImage * images;
  const double bytes_per_image = bytes / std::max<std::size_t>(images, 1);
  bytes_per_thumbnail =
      std::min(kThumbnailShareOfReportBytes * bytes_per_image / kReportBytesPerThumbnailByte,
               kMaxThumbnailBytes);
  keypoints_per_image =
      std::min(kKeypointShareOfReportBytes * bytes_per_image / kReportBytesPerKeypoint,
               kMaxDrawnKeypointsPerImage);
  max_listed_pairs = kPairShareOfReportBytes * bytes / kReportBytesPerPair;
  max_drawn_matches = kMatchShareOfReportBytes * bytes / kReportBytesPerMatch;
  max_drawn_points =
      std::min(kPointShareOfReportBytes * bytes / kReportBytesPerPoint, kMaxDrawnPoints);
}

std::vector<PairShownInReport> ChoosePairsToShow(const ReportContents& contents,
                                                 std::span<const ConflictingPair> conflicts,
                                                 const ReportSizeBudget& budget) {
  // A pair's rank is the better of its positions in its two images' lists of pairs, from 1.
  std::vector<std::size_t> ranks(contents.pairs.size(), SIZE_MAX);
  for (const ReportImage& image : contents.images) {
    for (std::size_t rank = 0; rank < image.pairs.size(); ++rank)
      ranks[image.pairs[rank]] = std::min(ranks[image.pairs[rank]], rank + 1);
  }
  for (const ConflictingPair& conflict : conflicts) ranks[conflict.pair] = 0;
  std::vector<PairShownInReport> shown;
  shown.reserve(contents.pairs.size());
  for (const ReportPair& pair : contents.pairs) shown.push_back({&pair, 0});
  std::ranges::stable_sort(
      shown, {}, [&](PairShownInReport one) { return ranks[one.pair - contents.pairs.data()]; });
  shown.resize(std::min(shown.size(), budget.max_listed_pairs));

  const auto sample_size = [](PairShownInReport one, std::size_t cap) {
    return std::min<std::size_t>(cap, std::max(one.pair->matches(), one.pair->inliers()));
  };
  const auto fits = [&](std::size_t cap) {
    std::size_t total = 0;
    for (const PairShownInReport one : shown) total += sample_size(one, cap);
    return total <= budget.max_drawn_matches;
  };
  // The cap on a pair's sample shrinks until all samples fit. If even the smallest cap is too
  // large, the pairs of the worst ranks get no sample.
  std::size_t cap = kMaxDrawnMatchesPerPair;
  while (cap > kMinCapOnDrawnMatchesPerPair && !fits(cap))
    cap = std::max(kMinCapOnDrawnMatchesPerPair, cap * 7 / 8);
  std::size_t matches_left = budget.max_drawn_matches;
  for (PairShownInReport& one : shown) {
    if (sample_size(one, cap) > matches_left) break;
    one.matches_to_draw = sample_size(one, cap);
    matches_left -= one.matches_to_draw;
  }
  std::ranges::sort(shown, {}, &PairShownInReport::pair);
  return shown;
}

}  // namespace tiepoint::report
