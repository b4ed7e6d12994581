// Patches around a frame's corners are sought in a later frame by normalised correlation, from
// coarse to fine. Whole pixels are enough, because frames are compared directly and nothing adds
// up: neither noise nor a shaking hand counts as progress.

#include "video/frame_motion.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <span>

namespace tiepoint {
namespace {

using Point = CornerPyramid::Point;

constexpr int kSharpnessRows = 256;
constexpr double kThumbnailSide = 240;  // Of a square as large.
constexpr int kCellsPerSide = 12;       // Of that square. Each gives at most one corner.
constexpr int kPatchSide = 8;
constexpr int kPatchPixels = kPatchSide * kPatchSide;
constexpr int kBorder = kPatchSide / 2;
constexpr int kCoarseReach = 5;
constexpr int kFineReach = 2;
constexpr float kSameCorrelation = 0.75F;
constexpr float kUnmovedCorrelation = 0.95F;
// A corner's weaker direction, in squared grey levels over two pixels.
constexpr float kMinCornerStrength = 2;
// Beside strong corners, far weaker ones are likely to be noise.
constexpr float kMinShareOfStrongCorner = 0.05F;
constexpr std::size_t kMinCorners = 8;

int InnerWidth(const GreyImage& level) { return level.width() - 2 * kBorder; }
int InnerHeight(const GreyImage& level) { return level.height() - 2 * kBorder; }
double InnerSide(const GreyImage& level) {
  return std::sqrt(InnerWidth(level) * InnerHeight(level));
}

void RepeatEdges(GreyImage& level) {
  const int width = InnerWidth(level), height = InnerHeight(level);
  for (int y = kBorder; y < kBorder + height; ++y) {
    std::uint8_t* row = level.Row(y) + kBorder;
    std::fill_n(row - kBorder, kBorder, row[0]);
    std::fill_n(row + width, kBorder, row[width - 1]);
  }
  for (int y = 0; y < kBorder; ++y) {
    std::copy_n(level.Row(kBorder), level.width(), level.Row(y));
    std::copy_n(level.Row(kBorder + height - 1), level.width(), level.Row(kBorder + height + y));
  }
}

// Averages squares of pixels.
GreyImage BaseLevel(const GreyImage& image) {
  const int wanted = static_cast<int>(std::lround(std::sqrt(image.size()) / kThumbnailSide));
  const int factor = std::clamp(wanted, 1, std::min(image.width(), image.height()));
  const int width = image.width() / factor, height = image.height() / factor;
  GreyImage level(width + 2 * kBorder, height + 2 * kBorder);
  std::vector<std::uint16_t> columns(image.width());
  for (int y = 0; y < height; ++y) {
    std::ranges::fill(columns, 0);
    for (int row = y * factor; row < (y + 1) * factor; ++row) {
      std::transform(columns.begin(), columns.end(), image.Row(row), columns.begin(), std::plus());
    }
    for (int x = 0; x < width; ++x) {
      const auto square = std::span(columns).subspan(x * factor, factor);
      level.Row(kBorder + y)[kBorder + x] =
          std::accumulate(square.begin(), square.end(), 0) / (factor * factor);
    }
  }
  RepeatEdges(level);
  return level;
}

// Smooths with weights of 1, 3, 3, 1, so that fine texture does not alias.
GreyImage Halved(const GreyImage& level) {
  const int width = (InnerWidth(level) + 1) / 2, height = (InnerHeight(level) + 1) / 2;
  GreyImage half(width + 2 * kBorder, height + 2 * kBorder);
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      const auto across = [&](int down) {
        const std::uint8_t* row = level.Row(kBorder + 2 * y + down) + kBorder + 2 * x;
        return row[-1] + 3 * (row[0] + row[1]) + row[2];
      };
      half.Row(kBorder + y)[kBorder + x] =
          (across(-1) + 3 * (across(0) + across(1)) + across(2) + 32) / 64;
    }
  }
  RepeatEdges(half);
  return half;
}

// The smaller eigenvalue of the patch's structure tensor (Shi and Tomasi).
float CornerStrength(const GreyImage& level, Point point) {
  int xx = 0, xy = 0, yy = 0;
  for (int y = point.y; y < point.y + kPatchSide; ++y) {
    const std::uint8_t* row = level.Row(y) + point.x;
    for (int x = 0; x < kPatchSide; ++x) {
      const int dx = row[x + 1] - row[x - 1];
      const int dy = row[x + level.width()] - row[x - level.width()];
      xx += dx * dx;
      xy += dx * dy;
      yy += dy * dy;
    }
  }
  return (xx + yy - std::hypot<float>(xx - yy, 2 * xy)) / (2 * kPatchPixels);
}

template <class T>
T UpperQuartile(std::vector<T> values) {
  if (values.empty()) return 0;
  const auto quartile = values.begin() + values.size() * 3 / 4;
  std::ranges::nth_element(values, quartile);
  return *quartile;
}

std::vector<Point> FindCorners(const GreyImage& level) {
  const int cell = std::max(kPatchSide, static_cast<int>(InnerSide(level) / kCellsPerSide));
  std::vector<Point> places;
  std::vector<float> strengths;
  for (int top = kBorder; top + cell <= InnerHeight(level); top += cell) {
    for (int left = kBorder; left + cell <= InnerWidth(level); left += cell) {
      places.push_back({left, top});
      strengths.push_back(0);
      for (int y = top; y < top + cell; y += kPatchSide / 2) {
        for (int x = left; x < left + cell; x += kPatchSide / 2) {
          const float strength = CornerStrength(level, {x, y});
          if (strength <= strengths.back()) continue;
          places.back() = {x, y};
          strengths.back() = strength;
        }
      }
    }
  }
  const float least =
      std::max(kMinCornerStrength, kMinShareOfStrongCorner * UpperQuartile(strengths));
  std::vector<Point> corners;
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (strengths[i] >= least) corners.push_back(places[i]);
  }
  return corners;
}

class Patch {
 public:
  // The border makes the centre's place within it the place of the patch's first pixel.
  Patch(const GreyImage& level, Point centre) {
    for (int y = 0; y < kPatchSide; ++y) {
      std::memcpy(&pixels_[y * kPatchSide], level.Row(centre.y + y) + centre.x, kPatchSide);
    }
    sum_ = std::accumulate(pixels_.begin(), pixels_.end(), 0);
    spread_ = std::sqrt(static_cast<float>(Covariance(*this)) + 1);
  }

  float Correlation(const Patch& other) const {
    return Covariance(other) / (spread_ * other.spread_);
  }

 private:
  int Covariance(const Patch& other) const {
    const int products =
        std::inner_product(pixels_.begin(), pixels_.end(), other.pixels_.begin(), 0);
    return kPatchPixels * products - sum_ * other.sum_;
  }

  std::array<std::uint8_t, kPatchPixels> pixels_;
  int sum_;
  float spread_;
};

struct PatchShift {
  Point shift;
  float correlation = -1;
};

// The best shift within `reach` of `guess` that stays in the image.
PatchShift Search(const GreyImage& from, const GreyImage& to, Point place, Point guess, int reach) {
  const Patch patch(from, place);
  const Point centre{place.x + guess.x, place.y + guess.y};
  const int right = std::min(centre.x + reach, InnerWidth(to) - 1);
  const int bottom = std::min(centre.y + reach, InnerHeight(to) - 1);
  PatchShift best{guess};
  for (int y = std::max(centre.y - reach, 0); y <= bottom; ++y) {
    for (int x = std::max(centre.x - reach, 0); x <= right; ++x) {
      const float correlation = patch.Correlation(Patch(to, {x, y}));
      if (correlation > best.correlation) best = {{x - place.x, y - place.y}, correlation};
    }
  }
  return best;
}

PatchShift Follow(std::span<const GreyImage> from, std::span<const GreyImage> to, Point corner) {
  // Something large that passes by would drag the coarse levels with it.
  PatchShift match = Search(from[0], to[0], corner, {}, 1);
  if (match.correlation >= kUnmovedCorrelation) return match;
  match = {};
  std::array<float, CornerPyramid::kLevels> correlations{};
  for (int level = CornerPyramid::kLevels - 1, reach = kCoarseReach; level >= 0; --level) {
    match = Search(from[level], to[level], {corner.x >> level, corner.y >> level},
                   {2 * match.shift.x, 2 * match.shift.y}, reach);
    correlations[level] = match.correlation;
    reach = kFineReach;
  }
  // One corner looks much like another, so two levels must agree. Noise may spoil the finest, and
  // parallax the coarser.
  return {match.shift, std::min(correlations[1], std::max(correlations[0], correlations[2]))};
}

}  // namespace

double Sharpness(const GreyImage& image) {
  std::int64_t sum = 0, count = 0;
  // An odd step does not keep to the edges of a codec's blocks.
  const int step = (image.height() / kSharpnessRows) | 1;
  for (int y = 0; y + 1 < image.height(); y += step) {
    const std::uint8_t* row = image.Row(y);
    const std::uint8_t* below = image.Row(y + 1);
    for (int x = 0; x + 1 < image.width(); ++x) {
      const int dx = row[x + 1] - row[x], dy = below[x] - row[x];
      sum += dx * dx + dy * dy;
    }
    count += 2 * (image.width() - 1);
  }
  return count > 0 ? static_cast<double>(sum) / count : 0;
}

CornerPyramid::CornerPyramid(const GreyImage& image) {
  levels_[0] = BaseLevel(image);
  for (int level = 1; level < kLevels; ++level) levels_[level] = Halved(levels_[level - 1]);
  corners_ = FindCorners(levels_[0]);
}

bool CornerPyramid::HasDetail() const { return corners_.size() >= kMinCorners; }

Motion CornerPyramid::MotionTo(const CornerPyramid& later) const {
  if (corners_.empty()) return {.lost_share = 1};
  std::vector<double> distances;
  for (const Point corner : corners_) {
    const PatchShift match = Follow(levels_, later.levels_, corner);
    if (match.correlation < kSameCorrelation) continue;
    distances.push_back(std::hypot(match.shift.x, match.shift.y));
  }
  return {.shift = UpperQuartile(distances) / InnerSide(levels_[0]),
          .lost_share = 1 - static_cast<double>(distances.size()) / corners_.size()};
}

}  // namespace tiepoint
