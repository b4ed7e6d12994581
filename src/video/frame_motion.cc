// Measures the motion between two frames by tracking corners.
//
// Each frame is reduced to about 240 x 240 pixels, the base of a four-level pyramid. Each cell of a
// grid gives its strongest corner, by the smaller eigenvalue of the structure tensor (Shi and
// Tomasi, "Good Features to Track", 1994). The 8 x 8 patch around a corner is sought in the later
// frame by zero-mean normalised cross-correlation, from coarse to fine.
//
// Whole pixels are precise enough to choose frames, because two are always compared directly. No
// error accumulates, so neither noise nor a shaking hand counts as progress.

#include "video/frame_motion.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>
#include <numeric>
#include <span>

#include "base/cpu.h"
#include "base/median.h"

namespace tiepoint {
namespace {

using Point = CornerPyramid::Point;

constexpr double kUpperQuartile = 0.75;
// The finest level has about the area of a square with this side.
constexpr double kFinestPyramidLevelSidePx = 240;
// The grid has this many cells along the square root of the image's area. Each cell gives at most
// one corner.
constexpr int kCornerGridCellsPerSide = 12;
constexpr int kTrackedPatchSidePx = 8;
constexpr int kTrackedPatchPixelCount = kTrackedPatchSidePx * kTrackedPatchSidePx;
// Each level is padded by half a patch, so that a patch may be centred on any of its pixels.
constexpr int kPyramidBorderPx = kTrackedPatchSidePx / 2;
// The coarsest level is searched this far around a corner's own position.
constexpr int kCoarsestLevelSearchRadiusPx = 5;
// Each finer level is searched this far around the position that the level above it found.
constexpr int kFinerLevelSearchRadiusPx = 2;
// A corner whose best match correlates less than this counts as lost.
constexpr float kMinMatchCorrelation = 0.75F;
// A corner that correlates this well within a pixel of its old position is not sought any further.
constexpr float kMinCorrelationOfUnmovedCorner = 0.95F;
// The smallest CornerStrength() of a corner, in squared grey levels of difference across two
// pixels.
constexpr float kMinCornerStrength = 2;
// A corner needs this share of the upper quartile of the strengths, since far weaker ones are
// likely to be noise.
constexpr float kMinShareOfUpperQuartileCornerStrength = 0.05F;
// A frame with fewer corners than this counts as blank.
constexpr std::size_t kMinCornersToMeasureMotion = 8;
// A corner is on a still background if it correlates this well within a pixel of its old position.
// That allows for a tripod's jitter, which whole pixels cannot follow.
constexpr float kMinCorrelationOfBackgroundCorner = 0.85F;
// The camera is at rest if this share of the corners are on a still background.
constexpr double kMinBackgroundCornerShare = 1.0 / 3;
// The corners of a moving part are sought this far around their old positions in level 1.
constexpr int kPartSearchRadiusPx = 8;
// A moving part needs this many tracked corners, since a few are tracked wrongly in any frame.
constexpr std::size_t kMinCornersOfMovingPart = 4;
// Changed corners that lie beyond this many of the part's radii are put down to noise.
constexpr double kMaxCornerDistancePerPartRadius = 1.5;

// Returns the width of a level without its border.
int WidthWithoutBorder(const GreyImage& level) { return level.width() - 2 * kPyramidBorderPx; }
int HeightWithoutBorder(const GreyImage& level) { return level.height() - 2 * kPyramidBorderPx; }
// Returns the square root of a level's area without its border.
double SqrtAreaWithoutBorder(const GreyImage& level) {
  return std::sqrt(WidthWithoutBorder(level) * HeightWithoutBorder(level));
}

// Fills a level's border with copies of the nearest pixels inside it.
void ReplicateEdgesIntoBorder(GreyImage& level) {
  const int width = WidthWithoutBorder(level), height = HeightWithoutBorder(level);
  for (int y = kPyramidBorderPx; y < kPyramidBorderPx + height; ++y) {
    std::uint8_t* row = level.Row(y) + kPyramidBorderPx;
    std::fill_n(row - kPyramidBorderPx, kPyramidBorderPx, row[0]);
    std::fill_n(row + width, kPyramidBorderPx, row[width - 1]);
  }
  for (int y = 0; y < kPyramidBorderPx; ++y) {
    std::copy_n(level.Row(kPyramidBorderPx), level.width(), level.Row(y));
    std::copy_n(level.Row(kPyramidBorderPx + height - 1), level.width(),
                level.Row(kPyramidBorderPx + height + y));
  }
}

// Returns the finest level of the pyramid, made by averaging square blocks of the image's pixels.
GreyImage MakeFinestPyramidLevel(const GreyImage& image) {
  const int ideal_factor =
      static_cast<int>(std::lround(std::sqrt(image.size()) / kFinestPyramidLevelSidePx));
  const int factor = std::clamp(ideal_factor, 1, std::min(image.width(), image.height()));
  const int width = image.width() / factor, height = image.height() / factor;
  GreyImage level(width + 2 * kPyramidBorderPx, height + 2 * kPyramidBorderPx);
  std::vector<std::uint16_t> columns(image.width());
  for (int y = 0; y < height; ++y) {
    std::ranges::fill(columns, 0);
    for (int row = y * factor; row < (y + 1) * factor; ++row) {
      std::transform(columns.begin(), columns.end(), image.Row(row), columns.begin(), std::plus());
    }
    for (int x = 0; x < width; ++x) {
      const auto square = std::span(columns).subspan(x * factor, factor);
      level.Row(kPyramidBorderPx + y)[kPyramidBorderPx + x] =
          std::accumulate(square.begin(), square.end(), 0) / (factor * factor);
    }
  }
  ReplicateEdgesIntoBorder(level);
  return level;
}

// Fills a finest level with the middle of its image, magnified. Each pixel is the mean of a grid of
// samples.
void FillWithMagnifiedMiddle(GreyImage& level, const GreyImage& image, double magnification) {
  constexpr int kSamplesPerSide = 3;
  const auto sample_positions = [&](int level_size, int image_size) {
    std::vector<int> positions(kSamplesPerSide * level_size);
    for (std::size_t i = 0; i < positions.size(); ++i) {
      const double from_middle = ((i + 0.5) / positions.size() - 0.5) / magnification;
      positions[i] = static_cast<int>((0.5 + from_middle) * image_size);
    }
    return positions;
  };
  const std::vector<int> columns = sample_positions(WidthWithoutBorder(level), image.width());
  const std::vector<int> rows = sample_positions(HeightWithoutBorder(level), image.height());
  for (int y = 0; y < HeightWithoutBorder(level); ++y) {
    for (int x = 0; x < WidthWithoutBorder(level); ++x) {
      int sum = 0;
      for (const int row : std::span(rows).subspan(kSamplesPerSide * y, kSamplesPerSide)) {
        for (const int column : std::span(columns).subspan(kSamplesPerSide * x, kSamplesPerSide))
          sum += image.Row(row)[column];
      }
      level.Row(kPyramidBorderPx + y)[kPyramidBorderPx + x] =
          sum / (kSamplesPerSide * kSamplesPerSide);
    }
  }
  ReplicateEdgesIntoBorder(level);
}

// Returns the next coarser level. It smooths with the binomial weights 1, 3, 3, 1, so that fine
// texture does not alias.
GreyImage HalvePyramidLevel(const GreyImage& level) {
  const int width = (WidthWithoutBorder(level) + 1) / 2,
            height = (HeightWithoutBorder(level) + 1) / 2;
  GreyImage half(width + 2 * kPyramidBorderPx, height + 2 * kPyramidBorderPx);
  const std::ptrdiff_t pitch = level.width();
  for (int y = 0; y < height; ++y) {
    const std::uint8_t* in = level.Row(kPyramidBorderPx + 2 * y) + kPyramidBorderPx;
    std::uint8_t* out = half.Row(kPyramidBorderPx + y) + kPyramidBorderPx;
#pragma omp simd
    for (std::ptrdiff_t x = 0; x < width; ++x) {
      const auto across = [&](int down) {
        const std::uint8_t* row = in + down * pitch + 2 * x;
        return row[-1] + 3 * (row[0] + row[1]) + row[2];
      };
      out[x] = (across(-1) + 3 * (across(0) + across(1)) + across(2) + 32) / 64;
    }
  }
  ReplicateEdgesIntoBorder(half);
  return half;
}

// The pixels of a patch, row after row. The compiler multiplies and adds 16-bit values in one step.
using PatchPixels = std::array<std::int16_t, kTrackedPatchPixelCount>;

// Returns the patch whose top left is at (x, y) of the padded level.
PatchPixels PatchAt(const GreyImage& level, int x, int y) {
  static_assert(kTrackedPatchSidePx == sizeof(std::uint64_t));
  using TwoRows [[gnu::vector_size(2 * kTrackedPatchSidePx)]] = std::uint64_t;
  using Bytes [[gnu::vector_size(2 * kTrackedPatchSidePx)]] = std::uint8_t;
  using Words [[gnu::vector_size(4 * kTrackedPatchSidePx)]] = std::int16_t;
  const auto row = [&](int down) {
    std::uint64_t bytes = 0;
    std::memcpy(&bytes, level.Row(y + down) + x, sizeof bytes);
    return bytes;
  };
  PatchPixels pixels;
  // Two rows are widened together, so that the pixels are stored in whole vectors.
  for (int down = 0; down < kTrackedPatchSidePx; down += 2) {
    const TwoRows rows{row(down), row(down + 1)};
    const Words words = __builtin_convertvector(Bytes(rows), Words);
    std::memcpy(&pixels[down * kTrackedPatchSidePx], &words, sizeof words);
  }
  return pixels;
}

int SumOfProducts(const PatchPixels& a, const PatchPixels& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0);
}

// Returns the smaller eigenvalue of the mean structure tensor of the patch around `point`.
float CornerStrength(const GreyImage& level, Point point) {
  const auto differences_along = [&](int x, int y) {
    const PatchPixels after = PatchAt(level, point.x + x, point.y + y);
    const PatchPixels before = PatchAt(level, point.x - x, point.y - y);
    PatchPixels differences;
    for (int i = 0; i < kTrackedPatchPixelCount; ++i)
      differences[i] = static_cast<std::int16_t>(after[i] - before[i]);
    return differences;
  };
  const PatchPixels dx = differences_along(1, 0), dy = differences_along(0, 1);
  const int xx = SumOfProducts(dx, dx), xy = SumOfProducts(dx, dy), yy = SumOfProducts(dy, dy);
  return (xx + yy - std::hypot<float>(xx - yy, 2 * xy)) / (2 * kTrackedPatchPixelCount);
}

// Returns the strongest corner of each cell of a grid, leaving out those that are too weak.
std::vector<Point> FindCorners(const GreyImage& level) {
  const int cell = std::max(kTrackedPatchSidePx, static_cast<int>(SqrtAreaWithoutBorder(level) /
                                                                  kCornerGridCellsPerSide));
  std::vector<Point> cell_corners;
  std::vector<float> strengths;
  for (int top = kPyramidBorderPx; top + cell <= HeightWithoutBorder(level); top += cell) {
    for (int left = kPyramidBorderPx; left + cell <= WidthWithoutBorder(level); left += cell) {
      cell_corners.push_back({left, top});
      strengths.push_back(0);
      for (int y = top; y < top + cell; y += kTrackedPatchSidePx / 2) {
        for (int x = left; x < left + cell; x += kTrackedPatchSidePx / 2) {
          const float strength = CornerStrength(level, {x, y});
          if (strength <= strengths.back()) continue;
          cell_corners.back() = {x, y};
          strengths.back() = strength;
        }
      }
    }
  }
  const float min_strength =
      std::max(kMinCornerStrength,
               kMinShareOfUpperQuartileCornerStrength * QuantileOrZero(strengths, kUpperQuartile));
  std::vector<Point> corners;
  for (std::size_t i = 0; i < cell_corners.size(); ++i) {
    if (strengths[i] >= min_strength) corners.push_back(cell_corners[i]);
  }
  return corners;
}

// A square of pixels with the sums that normalised cross-correlation needs.
class CorrelationPatch {
 public:
  // Copies the patch around `centre`, which is in coordinates without the border. The border is
  // half a patch wide, so in the padded level the same coordinates are the patch's top left.
  CorrelationPatch(const GreyImage& level, Point centre)
      : pixels_(PatchAt(level, centre.x, centre.y)),
        pixel_sum_(std::accumulate(pixels_.begin(), pixels_.end(), std::int16_t{0},
                                   std::plus<std::int16_t>())) {
    scaled_standard_deviation_ =
        std::sqrt(static_cast<float>(CovarianceTimesPixelCountSquared(*this)) + 1);
  }

  // Returns the zero-mean normalised cross-correlation of the two patches, from -1 to 1.
  float Correlation(const CorrelationPatch& other) const {
    return CovarianceTimesPixelCountSquared(other) /
           (scaled_standard_deviation_ * other.scaled_standard_deviation_);
  }

  // Returns how far this patch's picture has moved in `other`, as x + iy, if that is within a
  // pixel. It takes one step of Lucas and Kanade (1981), with the mean of both patches' gradients.
  std::complex<double> SubpixelShiftTo(const CorrelationPatch& other) const {
    constexpr int kSide = kTrackedPatchSidePx;
    const double gain = scaled_standard_deviation_ / other.scaled_standard_deviation_;
    const double offset = (pixel_sum_ - gain * other.pixel_sum_) / kTrackedPatchPixelCount;
    const auto sum_at = [&](int i) { return pixels_[i] + gain * other.pixels_[i]; };
    double xx = 1, xy = 0, yy = 1, xt = 0, yt = 0;
    for (int y = 1; y + 1 < kSide; ++y) {
      for (int i = y * kSide + 1; i + 1 < (y + 1) * kSide; ++i) {
        const double dx = (sum_at(i + 1) - sum_at(i - 1)) / 4;
        const double dy = (sum_at(i + kSide) - sum_at(i - kSide)) / 4;
        const double dt = pixels_[i] - gain * other.pixels_[i] - offset;
        xx += dx * dx;
        xy += dx * dy;
        yy += dy * dy;
        xt += dx * dt;
        yt += dy * dt;
      }
    }
    const double determinant = xx * yy - xy * xy;
    return {std::clamp((yy * xt - xy * yt) / determinant, -1.0, 1.0),
            std::clamp((xx * yt - xy * xt) / determinant, -1.0, 1.0)};
  }

 private:
  // Returns the covariance of the two patches' pixels, times the square of kTrackedPatchPixelCount.
  int CovarianceTimesPixelCountSquared(const CorrelationPatch& other) const {
    return kTrackedPatchPixelCount * SumOfProducts(pixels_, other.pixels_) -
           pixel_sum_ * other.pixel_sum_;
  }

  PatchPixels pixels_;
  int pixel_sum_;
  // The pixels' standard deviation times kTrackedPatchPixelCount, kept above 0 for a flat patch.
  float scaled_standard_deviation_;
};

// How far a patch has moved between two frames, and how well it correlates there.
struct PatchShift {
  Point shift;
  float correlation = -1;
};

// Returns the shift, within `radius_px` of `guess` and inside the image, at which the patch of
// `from` around `position` correlates best with `to`.
PatchShift FindBestPatchShift(const GreyImage& from, const GreyImage& to, Point position,
                              Point guess, int radius_px) {
  const CorrelationPatch patch(from, position);
  const Point centre{position.x + guess.x, position.y + guess.y};
  const int right = std::min(centre.x + radius_px, WidthWithoutBorder(to) - 1);
  const int bottom = std::min(centre.y + radius_px, HeightWithoutBorder(to) - 1);
  PatchShift best{guess};
  Vectorized(BestInstructionSet(), [&] {
    for (int y = std::max(centre.y - radius_px, 0); y <= bottom; ++y) {
      for (int x = std::max(centre.x - radius_px, 0); x <= right; ++x) {
        const float correlation = patch.Correlation(CorrelationPatch(to, {x, y}));
        if (correlation > best.correlation) best = {{x - position.x, y - position.y}, correlation};
      }
    }
  });
  return best;
}

// Finds a corner of the pyramid `from` in the pyramid `to`, searching from coarse to fine.
PatchShift TrackCorner(std::span<const GreyImage> from, std::span<const GreyImage> to,
                       Point corner) {
  // The corner's old position is tried first, because a large object that passes by would mislead
  // the search at the coarse levels.
  PatchShift match = FindBestPatchShift(from[0], to[0], corner, {}, 1);
  if (match.correlation >= kMinCorrelationOfUnmovedCorner) return match;
  match = {};
  std::array<float, CornerPyramid::kLevels> correlations{};
  for (int level = CornerPyramid::kLevels - 1, radius_px = kCoarsestLevelSearchRadiusPx; level >= 0;
       --level) {
    match = FindBestPatchShift(from[level], to[level], {corner.x >> level, corner.y >> level},
                               {2 * match.shift.x, 2 * match.shift.y}, radius_px);
    correlations[level] = match.correlation;
    radius_px = kFinerLevelSearchRadiusPx;
  }
  // One corner looks much like another, so level 1 and one of its neighbours must both correlate.
  // Either will do, since noise may spoil the finer one and parallax the coarser.
  return {match.shift, std::min(correlations[1], std::max(correlations[0], correlations[2]))};
}

// Finds a corner by the two finest levels alone, since the coarser ones show mostly the background.
PatchShift TrackCornerOfSmallPart(std::span<const GreyImage> from, std::span<const GreyImage> to,
                                  Point corner) {
  const PatchShift coarse =
      FindBestPatchShift(from[1], to[1], {corner.x / 2, corner.y / 2}, {}, kPartSearchRadiusPx);
  const PatchShift fine = FindBestPatchShift(
      from[0], to[0], corner, {2 * coarse.shift.x, 2 * coarse.shift.y}, kFinerLevelSearchRadiusPx);
  return {fine.shift, std::min(coarse.correlation, fine.correlation)};
}

// Returns the centre and radius of the disc that the corners fill, whatever a few strays do.
MovingPart DiscFilledBy(std::span<const Point> corners) {
  const auto median_of = [&](const auto& value_of) {
    std::vector<double> values(corners.size());
    std::ranges::transform(corners, values.begin(), value_of);
    return MedianOrZero(std::move(values));
  };
  const double middle_x = median_of(&Point::x);
  const double middle_y = median_of(&Point::y);
  const auto distance_of = [&](Point at) { return std::hypot(at.x - middle_x, at.y - middle_y); };
  // Half of a disc's area lies within its radius over the square root of 2.
  MovingPart part{.radius_px = std::numbers::sqrt2 * median_of(distance_of)};
  int count = 0;
  for (const Point corner : corners) {
    if (distance_of(corner) > kMaxCornerDistancePerPartRadius * part.radius_px) continue;
    part.centre_x += corner.x;
    part.centre_y += corner.y;
    ++count;
  }
  part.centre_x /= count;
  part.centre_y /= count;
  return part;
}

}  // namespace

CornerPyramid::CornerPyramid(const GreyImage& image, double magnification) {
  Vectorized(BestInstructionSet(), [&] {
    levels_[0] = MakeFinestPyramidLevel(image);
    if (magnification > 1) FillWithMagnifiedMiddle(levels_[0], image, magnification);
    for (int level = 1; level < kLevels; ++level)
      levels_[level] = HalvePyramidLevel(levels_[level - 1]);
    corners_ = FindCorners(levels_[0]);
  });
}

bool CornerPyramid::HasEnoughCorners() const {
  return corners_.size() >= kMinCornersToMeasureMotion;
}

InterFrameMotion CornerPyramid::MotionTo(const CornerPyramid& later) const {
  if (corners_.empty()) return {.lost_corner_share = 1};
  std::vector<double> distances;
  for (const Point corner : corners_) {
    const PatchShift match = TrackCorner(levels_, later.levels_, corner);
    if (match.correlation < kMinMatchCorrelation) continue;
    distances.push_back(std::hypot(match.shift.x, match.shift.y));
  }
  return {.shift = QuantileOrZero(distances, kUpperQuartile) / SqrtAreaWithoutBorder(levels_[0]),
          .lost_corner_share = 1 - static_cast<double>(distances.size()) / corners_.size()};
}

std::complex<double> CornerPyramid::PositionOfCorner(std::size_t index) const {
  const GreyImage& level = levels_[0];
  return std::complex(corners_[index].x - WidthWithoutBorder(level) / 2.0,
                      corners_[index].y - HeightWithoutBorder(level) / 2.0) /
         SqrtAreaWithoutBorder(level);
}

CornerShifts CornerPyramid::TrackCornersTo(const CornerPyramid& later) const {
  CornerShifts shifts(corners_.size());
  for (std::size_t i = 0; i < corners_.size(); ++i) {
    const Point corner = corners_[i];
    const auto [shift, correlation] = TrackCorner(levels_, later.levels_, corner);
    if (correlation < kMinMatchCorrelation) continue;
    const CorrelationPatch found(later.levels_[0], {corner.x + shift.x, corner.y + shift.y});
    const std::complex<double> rest = CorrelationPatch(levels_[0], corner).SubpixelShiftTo(found);
    shifts[i] = (std::complex<double>(shift.x, shift.y) + rest) / SqrtAreaWithoutBorder(levels_[0]);
  }
  return shifts;
}

std::optional<MovingPart> CornerPyramid::PartMovingTo(const CornerPyramid& later) const {
  std::vector<Point> changed;
  for (const Point corner : corners_) {
    if (FindBestPatchShift(levels_[0], later.levels_[0], corner, {}, 1).correlation <
        kMinCorrelationOfBackgroundCorner) {
      changed.push_back(corner);
    }
  }
  if (changed.size() > (1 - kMinBackgroundCornerShare) * corners_.size()) return std::nullopt;
  std::vector<Point> on_part;
  std::vector<double> distances;
  for (const Point corner : changed) {
    const auto [shift, correlation] = TrackCornerOfSmallPart(levels_, later.levels_, corner);
    const bool is_found = correlation >= kMinMatchCorrelation;
    if (is_found && std::abs(shift.x) <= 1 && std::abs(shift.y) <= 1) continue;
    on_part.push_back(corner);
    if (is_found) distances.push_back(std::hypot(shift.x, shift.y));
  }
  if (on_part.size() < 2 * kMinCornersOfMovingPart) return MovingPart();
  if (distances.size() < kMinCornersOfMovingPart) return MovingPart{.lost_corner_share = 1};
  MovingPart part = DiscFilledBy(on_part);
  part.reaches_edge =
      std::min({part.centre_x, WidthWithoutBorder(levels_[0]) - part.centre_x, part.centre_y,
                HeightWithoutBorder(levels_[0]) - part.centre_y}) < part.radius_px;
  part.lost_corner_share = 1 - static_cast<double>(distances.size()) / on_part.size();
  part.shift_px = MedianOrZero(std::move(distances));
  return part;
}

}  // namespace tiepoint
