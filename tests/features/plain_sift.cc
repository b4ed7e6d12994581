// The detector follows sections 3 and 4 of D. Lowe, "Distinctive image features from
// scale-invariant keypoints", IJCV 2004. Comments that start with "Tiepoint" mark the conventions
// and rules that the paper leaves open or does not have.

#include "features/plain_sift.h"

#include <Eigen/Core>
#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <numeric>
#include <optional>

namespace tiepoint::test {
namespace {

// ---- Detector

// An image of doubles, indexed by (x, y).
using Plane = Eigen::ArrayXXd;

// The differences of Gaussians of one octave.
struct Octave {
  // Returns the difference at a sample, given as (x, y, level).
  double At(const Eigen::Vector3i& sample) const {
    return differences[sample.z()](sample.x(), sample.y());
  }
  int width() const { return static_cast<int>(differences[0].rows()); }
  int height() const { return static_cast<int>(differences[0].cols()); }

  std::vector<Plane> differences;
  // The distance between two samples, in pixels of the image.
  double step;
};

// The extremum of the quadratic that fits the differences around a sample.
struct Fit {
  Eigen::Vector3i sample;
  Eigen::Vector3d offset;
  Eigen::Matrix3d hessian;
  double contrast;
};

struct ScoredKeypoint {
  double score;
  Keypoint keypoint;
};

// Returns the image upsampled bilinearly, with greys from 0 to 1. Tiepoint keeps the original
// pixels as samples, and adds none beyond the last.
Plane Upsampled(const GreyImage& image, int factor) {
  Plane plane((image.width() - 1) * factor + 1, (image.height() - 1) * factor + 1);
  for (int y = 0; y < plane.cols(); ++y) {
    for (int x = 0; x < plane.rows(); ++x) {
      const auto along_row = [&](int row) {
        return std::lerp(image.Row(row)[x / factor], image.Row(row)[(x + factor - 1) / factor],
                         1.0 * (x % factor) / factor);
      };
      plane(x, y) = std::lerp(along_row(y / factor), along_row((y + factor - 1) / factor),
                              1.0 * (y % factor) / factor) /
                    255;
    }
  }
  return plane;
}

// Returns the plane with its blur raised from one sigma to another. Tiepoint cuts the Gaussian off
// at three standard deviations, and repeats the edge pixels.
Plane Blurred(Plane plane, double from_sigma, double to_sigma) {
  if (to_sigma <= from_sigma) return plane;
  const double sigma = std::sqrt(to_sigma * to_sigma - from_sigma * from_sigma);
  const int radius = static_cast<int>(std::ceil(3 * sigma));
  // Each pass blurs along y and then swaps the axes.
  for (int pass = 0; pass < 2; ++pass) {
    Plane sum = Plane::Zero(plane.rows(), plane.cols());
    double total_weight = 0;
    for (int i = -radius; i <= radius; ++i) {
      const double weight = std::exp(-i * i / (2 * sigma * sigma));
      total_weight += weight;
      for (int y = 0; y < plane.cols(); ++y) {
        sum.col(y) += weight * plane.col(std::clamp<Eigen::Index>(y + i, 0, plane.cols() - 1));
      }
    }
    plane = sum.transpose() / total_weight;
  }
  return plane;
}

// Returns the sigma of a Gaussian level, in pixels of its octave.
double SigmaOf(double level, const FeatureOptions& options) {
  return options.initial_blur * std::exp2(level / options.levels);
}

// Builds the whole pyramid (section 3). The image is taken to have a blur of half a pixel already.
std::vector<Octave> BuildOctaves(const GreyImage& image, const FeatureOptions& options) {
  const int factor = 1 << -options.first_octave;
  Plane first = Blurred(Upsampled(image, factor), 0.5 * factor, SigmaOf(0, options));
  std::vector<Octave> octaves;
  // Tiepoint makes no octave with a side below 8.
  for (int index = 0; index < options.octaves && std::min(first.rows(), first.cols()) >= 8;
       ++index) {
    Octave octave{.differences = {}, .step = std::exp2(index) / factor};
    std::vector<Plane> gaussians{first};
    for (int level = 1; level < options.levels + 3; ++level) {
      gaussians.push_back(
          Blurred(gaussians.back(), SigmaOf(level - 1, options), SigmaOf(level, options)));
      octave.differences.emplace_back(gaussians[level] - gaussians[level - 1]);
    }
    octaves.push_back(std::move(octave));
    const auto even = Eigen::seq(0, Eigen::indexing::last, 2);
    first = gaussians[options.levels](even, even);
  }
  return octaves;
}

// Returns whether a sample is a positive maximum or a negative minimum among its 26 neighbours
// (section 3.1).
bool IsExtremum(const Octave& octave, const Eigen::Vector3i& sample) {
  const double value = octave.At(sample);
  for (int ds = -1; ds <= 1; ++ds) {
    for (int dy = -1; dy <= 1; ++dy) {
      for (int dx = -1; dx <= 1; ++dx) {
        if (dx == 0 && dy == 0 && ds == 0) continue;
        const double neighbour = octave.At(sample + Eigen::Vector3i(dx, dy, ds));
        if (value > 0 ? neighbour >= value : neighbour <= value) return false;
      }
    }
  }
  return true;
}

// Fits the Taylor expansion of section 4, with derivatives from differences of neighbours.
Fit FitAt(const Octave& octave, const Eigen::Vector3i& sample) {
  Eigen::Vector3d gradient;
  Eigen::Matrix3d hessian;
  for (int i = 0; i < 3; ++i) {
    const Eigen::Vector3i a = Eigen::Vector3i::Unit(i);
    gradient[i] = (octave.At(sample + a) - octave.At(sample - a)) / 2;
    hessian(i, i) = octave.At(sample + a) - 2 * octave.At(sample) + octave.At(sample - a);
    for (int j = 0; j < i; ++j) {
      const Eigen::Vector3i b = Eigen::Vector3i::Unit(j);
      hessian(i, j) = (octave.At(sample + a + b) - octave.At(sample + a - b) -
                       octave.At(sample - a + b) + octave.At(sample - a - b)) /
                      4;
      hessian(j, i) = hessian(i, j);
    }
  }
  const Eigen::Vector3d offset = -hessian.inverse() * gradient;
  return {sample, offset, hessian, std::abs(octave.At(sample) + gradient.dot(offset) / 2)};
}

// Repeats the fit at whichever sample it points to (section 4). Tiepoint moves at most four times,
// only in x and y, and only for an offset above 0.6. It gives up on reaching another extremum, and
// if the last fit lies outside the octave or 1.5 samples away.
std::optional<Fit> Localize(const Octave& octave, const Eigen::Vector3i& start) {
  const std::array last{octave.width() - 1, octave.height() - 1};
  Fit fit = FitAt(octave, start);
  for (int move = 0; move < 4; ++move) {
    Eigen::Vector3i next = fit.sample;
    for (const int axis : {0, 1}) {
      if (fit.offset[axis] > 0.6 && next[axis] < last[axis] - 1) ++next[axis];
      if (fit.offset[axis] < -0.6 && next[axis] > 1) --next[axis];
    }
    if (next != start && IsExtremum(octave, next)) return std::nullopt;
    fit = FitAt(octave, next);
  }
  if (!(fit.offset.array().abs() < 1.5).all()) return std::nullopt;
  for (const int axis : {0, 1}) {
    const double position = fit.sample[axis] + fit.offset[axis];
    if (position < 0 || position > last[axis]) return std::nullopt;
  }
  return fit;
}

// Returns whether the principal curvatures have opposite signs or too large a ratio (section 4.1).
bool IsOnEdge(const Fit& fit, double max_ratio) {
  const Eigen::Matrix2d hessian = fit.hessian.topLeftCorner<2, 2>();
  return hessian.determinant() <= 0 || std::pow(hessian.trace(), 2) / hessian.determinant() >=
                                           std::pow(max_ratio + 1, 2) / max_ratio;
}

// Returns the keypoint that a sample leads to, if it passes every test.
std::optional<ScoredKeypoint> DetectAt(const Octave& octave, const Eigen::Vector3i& sample,
                                       int long_side, const FeatureOptions& options) {
  // Tiepoint does not refine a sample that is well below the threshold.
  if (std::abs(octave.At(sample)) < 0.8 * options.peak_threshold.value_or(0)) return std::nullopt;
  if (!IsExtremum(octave, sample)) return std::nullopt;
  const std::optional<Fit> fit = Localize(octave, sample);
  if (!fit || IsOnEdge(*fit, options.edge_threshold)) return std::nullopt;

  const Eigen::Vector3d position = fit->sample.cast<double>() + fit->offset;
  const double scale = SigmaOf(position.z(), options) * octave.step;
  // Tiepoint raises the threshold at scales below 1/1400 of the long side.
  const double threshold =
      options.peak_threshold.value_or(0) * std::max(1.0, long_side / 1400.0 / scale);
  if (fit->contrast < threshold || scale < options.min_scale) return std::nullopt;
  // Tiepoint ranks by scale times the fourth root of contrast, and centres the first pixel on 0.5.
  return ScoredKeypoint{
      scale * std::pow(fit->contrast, 0.25),
      {static_cast<float>(position.x() * octave.step + 0.5),
       static_cast<float>(position.y() * octave.step + 0.5), static_cast<float>(scale), 0}};
}

// ---- Descriptor

using Values = std::array<double, kSiftSize>;

// Returns the gradient of the blurred image at a pixel, by convolving with the derivative of the
// Gaussian.
std::pair<double, double> BlurredGradient(const GreyImage& image, int x, int y, double sigma) {
  const int radius = static_cast<int>(std::ceil(3.5 * sigma));
  double along_x = 0;
  double along_y = 0;
  for (int j = -radius; j <= radius; ++j) {
    for (int i = -radius; i <= radius; ++i) {
      const double weighted =
          std::exp(-(i * i + j * j) / (2 * sigma * sigma)) *
          image.Row(
              std::clamp(y + j, 0, image.height() - 1))[std::clamp(x + i, 0, image.width() - 1)];
      along_x += i * weighted;
      along_y += j * weighted;
    }
  }
  return {along_x, along_y};
}

// Shares a vote among the descriptor's elements by trilinear interpolation.
void Accumulate(double u, double v, double bin, double weight, Values& values) {
  const auto tent = [](double distance) { return std::max(0.0, 1 - std::abs(distance)); };
  for (int element = 0; element < kSiftSize; ++element) {
    const int row = element / 32;
    const int column = element / 8 % 4;
    values[element] += weight * tent(v + 1.5 - row) * tent(u + 1.5 - column) *
                       tent(std::remainder(bin - element % 8, 8));
  }
}

}  // namespace

std::vector<Keypoint> PlainKeypoints(const GreyImage& image, const FeatureOptions& options) {
  const int long_side = std::max(image.width(), image.height());
  std::vector<ScoredKeypoint> found;
  for (const Octave& octave : BuildOctaves(image, options)) {
    for (int level = 1; level <= options.levels; ++level) {
      for (int y = 1; y < octave.height() - 1; ++y) {
        for (int x = 1; x < octave.width() - 1; ++x) {
          const auto detected = DetectAt(octave, {x, y, level}, long_side, options);
          if (detected) found.push_back(*detected);
        }
      }
    }
  }
  std::ranges::sort(found, std::greater(), &ScoredKeypoint::score);
  std::vector<Keypoint> keypoints(std::min<std::size_t>(found.size(), options.max_features));
  for (std::size_t i = 0; i < keypoints.size(); ++i) keypoints[i] = found[i].keypoint;
  return keypoints;
}

SiftDescriptor PlainDescriptor(const GreyImage& image, const Keypoint& keypoint) {
  const double sigma = keypoint.scale;
  const double cosine = std::cos(keypoint.angle) / (3 * sigma);
  const double sine = std::sin(keypoint.angle) / (3 * sigma);
  Values values{};
  for (int y = 0; y < image.height(); ++y) {
    for (int x = 0; x < image.width(); ++x) {
      const double dx = x + 0.5 - keypoint.x;
      const double dy = y + 0.5 - keypoint.y;
      const double u = dx * cosine + dy * sine;
      const double v = -dx * sine + dy * cosine;
      if (std::abs(u) >= 2.5 || std::abs(v) >= 2.5) continue;
      const auto [gx, gy] = BlurredGradient(image, x, y, sigma);
      Accumulate(u, v, (keypoint.angle - std::atan2(gy, gx)) * 4 / std::numbers::pi,
                 std::hypot(gx, gy) * std::exp(-(u * u + v * v) / 8), values);
    }
  }
  const double length =
      std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
  for (double& value : values) value = std::min(value / length, 0.2);
  const double sum = std::accumulate(values.begin(), values.end(), 0.0);
  SiftDescriptor descriptor;
  std::ranges::transform(values, descriptor.begin(), [&](double value) {
    return std::min(255L, std::lround(512 * std::sqrt(value / sum)));
  });
  return descriptor;
}

}  // namespace tiepoint::test
