// Chooses the values of a high-bit-depth image that become black and white.
//
// Outliers are dropped first: groups of values that a wide gap separates from the scene, and then
// values beyond fences around the 1st to 99th percentile, after Tukey's rule. If the rest nearly
// fill a bit depth, its full range is kept. If they are 8-bit values that were scaled and offset,
// that is undone. Otherwise they are stretched from black to white.

#include "image/codecs/value_range.h"

#include <algorithm>
#include <array>
#include <span>

namespace tiepoint {
namespace {

// A view of sample values in ascending order.
using SortedSampleValues = std::span<const float>;

// The core of the values is what remains when this share is left out at each end.
constexpr double kTrimmedSharePerTail = 0.01;
// A value is an outlier if it lies beyond the core by more than this multiple of the core's extent.
constexpr double kTukeyFenceFactor = 0.5;
// Values that span at least this share of a bit depth's range are taken to be of that depth.
constexpr double kMinShareOfBitDepthSpanned = 0.6;

// Returns the difference between the largest and the smallest value.
double MaxMinusMin(SortedSampleValues values) {
  return static_cast<double>(values.back()) - values.front();
}

std::size_t CountDistinct(SortedSampleValues values) {
  std::size_t levels = 1;
  for (std::size_t i = 1; i < values.size(); ++i) levels += values[i] != values[i - 1] ? 1 : 0;
  return levels;
}

// Returns the values without the lowest and the highest `tail_share` of them.
SortedSampleValues TrimTails(SortedSampleValues values, double tail_share) {
  const auto tail = static_cast<std::size_t>(tail_share * values.size());
  return values.subspan(tail, values.size() - 2 * tail);
}

// Splits the values at their widest gap, and drops one side if the gap is wider than the other
// side's extent. The dropped side is the minority, or is all one value: a border of zeros, a
// no-data value or a saturated sun. Returns whether it dropped any.
bool DropOutliersBeyondWidestGap(SortedSampleValues& values) {
  std::size_t cut = 1;
  const auto gap_before = [&](std::size_t i) { return MaxMinusMin(values.subspan(i - 1, 2)); };
  for (std::size_t i = 2; i < values.size(); ++i) {
    if (gap_before(i) > gap_before(cut)) cut = i;
  }
  const SortedSampleValues below = values.first(cut);
  const SortedSampleValues above = values.subspan(cut);
  const auto weight = [](SortedSampleValues side) {
    return std::pair(MaxMinusMin(side) > 0, side.size());
  };
  const SortedSampleValues scene = weight(below) > weight(above) ? below : above;
  if (MaxMinusMin(scene) == 0 || gap_before(cut) <= MaxMinusMin(scene)) return false;
  values = scene;
  return true;
}

// Returns the values that are not outliers with respect to `core`.
SortedSampleValues WithinTukeyFences(SortedSampleValues values, SortedSampleValues core) {
  if (MaxMinusMin(core) == 0) return values;
  const double margin = kTukeyFenceFactor * MaxMinusMin(core);
  return {std::ranges::lower_bound(values, core.front() - margin),
          std::ranges::upper_bound(values, core.back() + margin)};
}

SortedSampleValues WithoutOutliers(SortedSampleValues values) {
  constexpr int kMaxDetachedGroups = 4;
  for (int group = 0; group < kMaxDetachedGroups && values.size() > 1; ++group) {
    if (!DropOutliersBeyondWidestGap(values)) break;
  }
  return WithinTukeyFences(values, TrimTails(values, kTrimmedSharePerTail));
}

// Drops large tails that would squeeze the many distinct values of the core into a few grey levels.
// A fire or a cold sky can take up much of a thermal photo, and fade into the rest without a gap.
SortedSampleValues TrimTailsThatCrushContrast(SortedSampleValues values) {
  constexpr std::array kWideTailShares{0.05, 0.2};
  constexpr std::size_t kMinDistinctValues = 64;
  constexpr double kMinGreyLevels = 32;
  for (const double tail_share : kWideTailShares) {
    const SortedSampleValues core = TrimTails(values, tail_share);
    if (CountDistinct(core) >= kMinDistinctValues &&
        255 * MaxMinusMin(core) < kMinGreyLevels * MaxMinusMin(values))
      return WithinTukeyFences(values, core);
  }
  return values;
}

}  // namespace

int MaxOfSmallestBitDepthHolding(double value) {
  int white = 255;
  while (white < value && white < 65535) white = 4 * white + 3;
  return white;
}

BlackAndWhitePoints RobustBlackAndWhitePoints(std::vector<float> sample, int declared_max,
                                              bool is_grey) {
  if (sample.empty()) sample.push_back(0);
  std::ranges::sort(sample);
  const SortedSampleValues scene = WithoutOutliers(sample);
  double white = declared_max;
  if (declared_max <= 0) {
    const bool is_unit_range = scene.back() <= 1 && sample.back() > 0;
    white = is_unit_range ? 1 : MaxOfSmallestBitDepthHolding(scene.back());
  }
  const bool fills_depth = scene.front() >= 0 && scene.back() <= white &&
                           MaxMinusMin(scene) >= kMinShareOfBitDepthSpanned * white;
  if (fills_depth || MaxMinusMin(scene) == 0) return {0, white};
  // Only grey images lose their wide tails. In a colour photo, those are more likely the subject
  // before a plain backdrop.
  const SortedSampleValues kept = is_grey ? TrimTailsThatCrushContrast(scene) : scene;
  // Some files hold an 8-bit image whose values were multiplied by a constant and given an offset.
  // The mean gap between distinct values estimates that constant. If the values nearly fill 255
  // such gaps, the range spans exactly 255 of them, which restores the original contrast.
  const SortedSampleValues core = TrimTails(kept, kTrimmedSharePerTail);
  const double extent_of_255_steps =
      255 * MaxMinusMin(core) / std::max<std::size_t>(CountDistinct(core) - 1, 1);
  if (MaxMinusMin(kept) <= extent_of_255_steps &&
      MaxMinusMin(kept) >= kMinShareOfBitDepthSpanned * extent_of_255_steps)
    return {kept.front(), kept.front() + extent_of_255_steps};
  return {kept.front(), kept.back()};
}

}  // namespace tiepoint
