#include "image/codecs/value_range.h"

#include <algorithm>
#include <array>
#include <span>

namespace tiepoint {
namespace {

using Values = std::span<const float>;  // They are sorted.

// This share of the values at each end has no say in the core of the range.
constexpr double kTailShare = 0.01;
// Values beyond the core by more than this many of its lengths are outliers, as in Tukey's fences.
constexpr double kFence = 0.5;
// Values that span this share of a depth are taken to be meant for it.
constexpr double kFillingShare = 0.6;

double Span(Values values) { return static_cast<double>(values.back()) - values.front(); }

std::size_t CountLevels(Values values) {
  std::size_t levels = 1;
  for (std::size_t i = 1; i < values.size(); ++i) levels += values[i] != values[i - 1] ? 1 : 0;
  return levels;
}

Values CoreOf(Values values, double tail_share) {
  const auto tail = static_cast<std::size_t>(tail_share * values.size());
  return values.subspan(tail, values.size() - 2 * tail);
}

// Drops the values at one end that an empty gap parts from the scene, if the gap is wider than the
// scene's own range: a border of zeros, a no-data value, a saturated sun. They are either the
// minority, or all one value. Returns whether there were any.
bool DropDetached(Values& values) {
  std::size_t cut = 1;
  const auto gap_before = [&](std::size_t i) { return Span(values.subspan(i - 1, 2)); };
  for (std::size_t i = 2; i < values.size(); ++i) {
    if (gap_before(i) > gap_before(cut)) cut = i;
  }
  const Values below = values.first(cut);
  const Values above = values.subspan(cut);
  const auto weight = [](Values side) { return std::pair(Span(side) > 0, side.size()); };
  const Values scene = weight(below) > weight(above) ? below : above;
  if (Span(scene) == 0 || gap_before(cut) <= Span(scene)) return false;
  values = scene;
  return true;
}

Values WithinFences(Values values, Values core) {
  if (Span(core) == 0) return values;
  const double margin = kFence * Span(core);
  return {std::ranges::lower_bound(values, core.front() - margin),
          std::ranges::upper_bound(values, core.back() + margin)};
}

Values WithoutOutliers(Values values) {
  constexpr int kMaxDetachedGroups = 4;
  for (int group = 0; group < kMaxDetachedGroups && values.size() > 1 && DropDetached(values);)
    ++group;
  return WithinFences(values, CoreOf(values, kTailShare));
}

// A fire or a cold sky can take up much of a thermal photo, and fade into the rest without a gap.
// It is dropped if the rest has many distinct values, which would share only a few greys.
Values WithoutWideTails(Values values) {
  constexpr std::array kWideTailShares{0.05, 0.2};
  constexpr std::size_t kManyLevels = 64;
  constexpr double kFewGreys = 32;
  for (const double tail_share : kWideTailShares) {
    const Values core = CoreOf(values, tail_share);
    if (CountLevels(core) >= kManyLevels && 255 * Span(core) < kFewGreys * Span(values))
      return WithinFences(values, core);
  }
  return values;
}

}  // namespace

int WhiteThatHolds(double value) {
  int white = 255;
  while (white < value && white < 65535) white = 4 * white + 3;
  return white;
}

ValueRange RobustRange(std::vector<float> sample, int declared_white, bool is_grey) {
  if (sample.empty()) sample.push_back(0);
  std::ranges::sort(sample);
  const Values scene = WithoutOutliers(sample);
  const bool is_unit = scene.back() <= 1 && sample.back() > 0;
  const double white = declared_white > 0 ? declared_white
                       : is_unit          ? 1
                                          : WhiteThatHolds(scene.back());
  const bool fills_depth =
      scene.front() >= 0 && scene.back() <= white && Span(scene) >= kFillingShare * white;
  if (fills_depth || Span(scene) == 0) return {0, white};
  // In a colour photo, such tails are rather the subject before a plain backdrop.
  const Values kept = is_grey ? WithoutWideTails(scene) : scene;
  // A band may hold 8 bits on an offset. Each of its steps then becomes one grey, as it was.
  const Values core = CoreOf(kept, kTailShare);
  const double eight_bits = 255 * Span(core) / std::max<std::size_t>(CountLevels(core) - 1, 1);
  if (Span(kept) <= eight_bits && Span(kept) >= kFillingShare * eight_bits)
    return {kept.front(), kept.front() + eight_bits};
  return {kept.front(), kept.back()};
}

}  // namespace tiepoint
