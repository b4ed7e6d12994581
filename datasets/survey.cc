#include "datasets/survey.h"

#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

namespace tiepoint::datasets {
namespace {

using Eigen::AngleAxisd;
using Eigen::Vector2d;
using Eigen::Vector3d;

// The distance between neighbouring cameras, in widths of a crop.
constexpr double kSpacingInWidths = 0.235;
// The focal length, in widths of a crop.
constexpr double kFocalInWidths = 0.9;
// Crops that are further apart than this many widths never overlap.
constexpr double kMaxOverlapDistanceInWidths = 1.5;

constexpr double kMaxTiltRadians = 0.12;
// The altitude varies by up to this share of its mean.
constexpr double kMaxAltitudeChange = 0.12;
// The side of the grid of samples on which an overlap is measured.
constexpr int kSamplesAcross = 24;

}  // namespace

Survey::Survey(int count, int width, std::uint32_t seed) : width_(width), height_(width * 3 / 4) {
  const int rows = static_cast<int>(std::sqrt(count));
  const double row_length = static_cast<double>(count) / rows;
  const double spacing = kSpacingInWidths * width;
  ground_ =
      RenderGround(static_cast<int>(row_length * spacing), static_cast<int>(rows * spacing), seed);

  const double focal = kFocalInWidths * width;
  Eigen::Matrix3d ray_from_pixel;
  ray_from_pixel << 1, 0, -width_ / 2.0, 0, 1, -height_ / 2.0, 0, 0, focal;
  std::mt19937 random(seed);
  const auto random_within = [&](double limit) {
    return std::uniform_real_distribution(-limit, limit)(random);
  };
  for (int i = 0; i < count; ++i) {
    const double row = std::floor(i / row_length);
    const Vector2d nadir{i - row * row_length + random_within(0.25), row + random_within(0.25)};
    const Vector3d angles{random_within(std::numbers::pi), random_within(kMaxTiltRadians),
                          random_within(kMaxTiltRadians)};
    const double altitude = focal * (1 + random_within(kMaxAltitudeChange));
    const Eigen::Quaterniond turn = AngleAxisd(angles[0], Vector3d::UnitZ()) *
                                    AngleAxisd(angles[1], Vector3d::UnitX()) *
                                    AngleAxisd(angles[2], Vector3d::UnitY());
    placements_.push_back({spacing * nadir, Vector3d(altitude, altitude, 1).asDiagonal() *
                                                turn.matrix() * ray_from_pixel});
  }
  std::ranges::shuffle(placements_, random);
}

GreyImage Survey::Crop(std::size_t index) const {
  const auto& [nadir, ground_from_pixel] = placements_[index];
  const Vector2d origin = nadir + Vector2d(ground_.rows(), ground_.cols());
  GreyImage image(width_, height_);
  for (int y = 0; y < height_; ++y) {
    Vector3d point = ground_from_pixel * Vector3d(0.5, y + 0.5, 1);
    for (int x = 0; x < width_; ++x, point += ground_from_pixel.col(0))
      image.Row(y)[x] = GreyAt(ground_, origin + point.hnormalized());
  }
  return image;
}

std::vector<std::pair<std::size_t, std::size_t>> Survey::PairsThatShare(double share) const {
  std::vector<std::pair<std::size_t, std::size_t>> pairs;
  for (std::size_t a = 0; a < placements_.size(); ++a) {
    for (std::size_t b = a + 1; b < placements_.size(); ++b) {
      if (ShareSeen(placements_[a], placements_[b]) >= share ||
          ShareSeen(placements_[b], placements_[a]) >= share)
        pairs.emplace_back(a, b);
    }
  }
  return pairs;
}

double Survey::ShareSeen(const Placement& of, const Placement& by) const {
  const Eigen::Array2d size(ground_.rows(), ground_.cols());
  Eigen::Array2d shift = of.nadir - by.nadir;
  shift -= size * (shift / size).rint();
  if (shift.matrix().norm() > kMaxOverlapDistanceInWidths * width_) return 0;
  const Eigen::Matrix3d transfer = by.ground_from_pixel.inverse() *
                                   Eigen::Affine2d(Eigen::Translation2d(shift)).matrix() *
                                   of.ground_from_pixel;
  const Eigen::AlignedBox2d frame(Vector2d::Zero(), Vector2d(width_, height_));
  int seen = 0;
  for (int y = 0; y < kSamplesAcross; ++y) {
    for (int x = 0; x < kSamplesAcross; ++x) {
      const Vector2d pixel = Vector2d(x + 0.5, y + 0.5).cwiseProduct(frame.max()) / kSamplesAcross;
      seen += frame.contains((transfer * pixel.homogeneous()).hnormalized()) ? 1 : 0;
    }
  }
  return static_cast<double>(seen) / (kSamplesAcross * kSamplesAcross);
}

}  // namespace tiepoint::datasets
