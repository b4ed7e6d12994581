// A zoom magnifies everything alike, whereas a move forward magnifies near things more than far
// ones. So the corners' displacements d between two frames are fitted with the flow of a camera
// that only turns and zooms. With positions p from the image's centre as complex numbers,
//
//   d = t + a p + p <p, t> / f^2,
//
// where t is the shift of a pan or tilt, 1 + a holds the scale and the roll, and f is the focal
// length. What the fit leaves over is parallax.
//
// A camera that walks while it zooms has parallax too, but much the same as a moment before. If e
// are the corners' displacements since an earlier frame, the flow is then fitted to d - m e, with m
// chosen so that the parallax cancels. That leaves the change in the zoom's speed.
//
// Both are solved by least squares, with Cauchy weights at the scale of the median residual.

#include "video/zoom_fit.h"

#include <cmath>
#include <complex>
#include <span>

#include "base/median.h"

namespace tiepoint {
namespace {

// The view is lost unless this share of the corners, and this many, are found again.
constexpr double kMinTrackedShareForZoom = 0.4;
constexpr std::size_t kMinTrackedCornersForZoom = 16;
// The term of a pan's perspective is small, so an ordinary lens will do.
constexpr double kAssumedFocalLength = 1.1;
// This is about the tracker's error. Parallax that is no larger says nothing of the multiple m.
constexpr double kCornerTrackingNoise = 0.0005;
constexpr int kZoomFitIterations = 6;

// One set of displacements, and the flow that is fitted to it.
struct TurnAndZoomFlow {
  using Complex = std::complex<double>;

  // Fits t and a, with the perspective term of the previous t.
  void Refit(std::span<const Complex> positions, std::span<const double> weights) {
    Complex sum_p, sum_d, sum_dp;
    double sum = 0, sum_pp = 0;
    for (std::size_t i = 0; i < positions.size(); ++i) {
      const Complex p = positions[i], d = displacements[i] - Perspective(p);
      sum += weights[i];
      sum_p += weights[i] * p;
      sum_d += weights[i] * d;
      sum_dp += weights[i] * d * std::conj(p);
      sum_pp += weights[i] * std::norm(p);
    }
    const Complex centroid = sum_p / sum;
    a = (sum_dp - sum_d * std::conj(centroid)) / (sum_pp - sum * std::norm(centroid));
    t = sum_d / sum - a * centroid;
  }

  Complex Perspective(Complex p) const {
    return p * (p * std::conj(t)).real() / (kAssumedFocalLength * kAssumedFocalLength);
  }
  Complex Residual(std::size_t i, Complex p) const {
    return displacements[i] - t - a * p - Perspective(p);
  }

  std::vector<Complex> displacements;
  Complex t = {};
  Complex a = {};
};

double MeanDistanceFromCentroid(std::span<const std::complex<double>> positions) {
  const auto count = static_cast<double>(positions.size());
  std::complex<double> centroid;
  for (const std::complex<double> position : positions) centroid += position / count;
  double distance = 0;
  for (const std::complex<double> position : positions)
    distance += std::abs(position - centroid) / count;
  return distance;
}

// Fits the corners' displacements `forward`, less a multiple of the reverse of those `back`.
std::optional<ZoomFit> FitDisplacements(const CornerPyramid& from, const CornerShifts& forward,
                                        const CornerShifts& back, double expected_multiple) {
  std::vector<std::complex<double>> positions;
  TurnAndZoomFlow later, earlier;
  for (std::size_t i = 0; i < forward.size(); ++i) {
    if (!forward[i] || !back[i]) continue;
    positions.push_back(from.PositionOfCorner(i));
    later.displacements.push_back(forward[i].value_or(0));
    earlier.displacements.push_back(back[i].value_or(0));
  }
  ZoomFit fit{.tracked_share = static_cast<double>(positions.size()) / forward.size()};
  if (positions.size() < kMinTrackedCornersForZoom || fit.tracked_share < kMinTrackedShareForZoom)
    return std::nullopt;
  std::vector<double> weights(positions.size(), 1), residuals(positions.size());
  double multiple = 0;
  for (int iteration = 0; iteration < kZoomFitIterations; ++iteration) {
    later.Refit(positions, weights);
    earlier.Refit(positions, weights);
    double products = 0, squares = 0;
    for (std::size_t i = 0; i < positions.size(); ++i) {
      constexpr double kPrior = kCornerTrackingNoise * kCornerTrackingNoise;
      const std::complex<double> e = -earlier.Residual(i, positions[i]);
      products += weights[i] * ((later.Residual(i, positions[i]) * std::conj(e)).real() +
                                kPrior * expected_multiple);
      squares += weights[i] * (std::norm(e) + kPrior);
    }
    // The first weights do not yet know the corners that were tracked wrongly.
    multiple = iteration < kZoomFitIterations / 2 ? expected_multiple : products / squares;
    for (std::size_t i = 0; i < positions.size(); ++i) {
      residuals[i] =
          std::abs(later.Residual(i, positions[i]) + multiple * earlier.Residual(i, positions[i]));
    }
    const double scale = 2 * MedianOrZero(residuals) + 1e-6;
    for (std::size_t i = 0; i < positions.size(); ++i)
      weights[i] = 1 / (1 + std::pow(residuals[i] / scale, 2));
  }
  fit.log_scale =
      std::log(std::abs(1.0 + later.a)) + multiple * std::log(std::abs(1.0 + earlier.a));
  fit.shift = std::abs(later.t + multiple * earlier.t);
  fit.parallax = QuantileOrZero(std::move(residuals), 0.75) / MeanDistanceFromCentroid(positions);
  return fit;
}

}  // namespace

std::optional<ZoomFit> FitZoom(const CornerPyramid& from, const CornerPyramid& to) {
  const CornerShifts forward = from.TrackCornersTo(to);
  return FitDisplacements(from, forward, CornerShifts(forward.size(), 0.0), 0);
}

std::optional<ZoomFit> FitChangeOfZoom(const CornerPyramid& earlier, const CornerPyramid& from,
                                       const CornerPyramid& to, double expected_multiple) {
  return FitDisplacements(from, from.TrackCornersTo(to), from.TrackCornersTo(earlier),
                          expected_multiple);
}

}  // namespace tiepoint
