#include "geometry/calibration.h"

#include <algorithm>
#include <numeric>
#include <optional>

#include "base/workers.h"
#include "geometry/lens_fit.h"
#include "geometry/stored_geometry.h"
#include "geometry/tune.h"
#include "geometry/verify.h"
#include <cstdio>

namespace tiepoint {
namespace {

constexpr std::size_t kLeastPairs = 3;
constexpr std::size_t kLeastInliers = 40;
constexpr std::size_t kInliersPerPair = 160;
constexpr int kMostRounds = 3;

// The motion tells the focal length if being this far off, either way, raises the cost by so much.
constexpr double kProbeZoom = 1.15;
constexpr double kTellingRise = 1.1;
constexpr double kAgreeingZoom = 1.03;  // A prior this close is kept.
constexpr double kRadialGain = 0.97;    // The share of the cost below which a radial term is real.

// A pair disagrees if its own fundamental matrix fits so much better than the common lens.
constexpr double kDisagreeingCost = 2.5;
constexpr double kMostDisagreeing = 0.25;

std::optional<LensSample> SampleOf(const CalibrationPair& pair, const Camera& camera) {
  LensSample sample{pair.first, pair.second, {}, {}};
  sample.first.camera = sample.second.camera = &camera;
  const TwoViewGeometry geometry =
      VerifyPair(sample.first, sample.second, pair.matches, pair.options).geometry;
  const std::size_t count = geometry.inliers.size();
  if (count < kLeastInliers) return std::nullopt;

  // Half are the outermost, which say the most about the lens; the others are spread over the rest.
  const auto nearness = [&](const Match& match) {
    const auto of = [&](const Keypoint& point) {
      return -std::hypot(point.x - camera.width / 2.0, point.y - camera.height / 2.0);
    };
    return std::min(of(pair.first.keypoints[match.first]), of(pair.second.keypoints[match.second]));
  };
  std::vector<std::pair<double, std::size_t>> order;
  for (std::size_t i = 0; i < count; ++i) order.emplace_back(nearness(geometry.inliers[i]), i);
  std::ranges::sort(order);
  const std::size_t wanted = std::min(count, kInliersPerPair);
  for (std::size_t i = 0; i < wanted; ++i) {
    const std::size_t place = i + (count - wanted) * i * i / (wanted * wanted);
    sample.inliers.push_back(geometry.inliers[order[place].second]);
  }

  const Eigen::Matrix3d k = Lens(camera).Intrinsics();
  // A panorama fits any epipole.
  const Eigen::Matrix3d in_pixels =
      geometry.fundamental ? ToEigen(*geometry.fundamental)
                           : CrossMatrix(Eigen::Vector3d::UnitX()) * ToEigen(geometry.homography.value_or(Matrix3{}));
  sample.fundamental = {k.transpose() * in_pixels * k};
  return sample;
}

std::vector<LensSample> SamplesOf(std::span<const CalibrationPair> pairs, Camera camera, int threads) {
  camera.focal_known = false;
  std::vector<std::optional<LensSample>> found(pairs.size());
  ParallelFor(pairs.size(), threads, [&](std::size_t i) { found[i] = SampleOf(pairs[i], camera); });
  std::vector<LensSample> samples;
  for (std::optional<LensSample>& sample : found) {
    if (sample) samples.push_back(std::move(*sample));
  }
  return samples;
}

// From a fisheye to a short telephoto lens; the optimisation can go on from either end.
LensFit BestOfManyFocals(const LensFit& start) {
  const Camera& camera = start.camera();
  LensFit best = start;
  for (const double long_sides : {0.3, 0.42, 0.6, 0.85, 1.2, 1.7, 2.4, 3.4}) {
    LensFit fit = start.AtZoom(long_sides * std::max(camera.width, camera.height) / MeanFocal(camera));
    if (fit.Cost() * kTellingRise < best.Cost()) best = std::move(fit);
  }
  return best;
}

bool PairsAgree(const LensFit& fit, double scale) {
  const std::vector<double> free_costs = fit.FreeCosts();
  std::size_t disagreeing = 0;
  for (std::size_t i = 0; i < free_costs.size(); ++i) {
    // The second term allows for a principal point that is a little off the centre.
    disagreeing += fit.costs()[i] > kDisagreeingCost * free_costs[i] + 0.05 * scale * scale ? 1 : 0;
    if (Tune("DBG", 0) > 1) fprintf(stderr, "  %.3f %.3f\n", fit.costs()[i], free_costs[i]);
  }
  if (Tune("DBG", 0)) fprintf(stderr, "disagree %zu of %zu\n", disagreeing, free_costs.size());
  return disagreeing <= kMostDisagreeing * free_costs.size();
}

double Total(const std::vector<double>& costs) { return std::reduce(costs.begin(), costs.end()); }

class Calibrator {
 public:
  Calibrator(const Camera& prior, std::span<const CalibrationPair> pairs, int threads)
      : prior_(prior),
        pairs_(pairs),
        threads_(threads),
        radial_(HasRadialTerm(prior.model)),
        scale_(pairs.front().options.max_error / 2) {}

  // A wrong lens hides the matches near the rim, so each round that moves it far collects again.
  Calibration Run() const {
    Calibration result{prior_, false};
    for (int round = 0; round < kMostRounds; ++round) {
      const std::vector<LensSample> samples = SamplesOf(pairs_, result.camera, threads_);
      if (samples.size() < kLeastPairs) return {prior_, false};
      const LensFit start(result.camera, samples, scale_, threads_);
      LensFit fit = round == 0 ? BestOfManyFocals(start) : start;
      fit.Optimize(true, radial_);

      const auto at_zoom = [&](double zoom) {
        LensFit other = fit.With(Zoomed(fit.camera(), zoom));
        other.Optimize(false, radial_);
        return other;
      };
      const double probe = std::min(at_zoom(kProbeZoom).Cost(), at_zoom(1 / kProbeZoom).Cost());
      const double to_prior = MeanFocal(prior_) / MeanFocal(fit.camera());
      const bool prior_agrees = prior_.focal_known && std::max(to_prior, 1 / to_prior) < kAgreeingZoom;
      if (Tune("DBG", 0)) fprintf(stderr, "round %d pairs %zu f %.1f k %.4f cost %.4f -> %.4f probe %.4f\n", round, samples.size(), fit.camera().params[0], fit.camera().params.back(), start.Cost(), fit.Cost(), probe);
      result.focal_from_matches = probe > kTellingRise * fit.Cost() && !prior_agrees;
      if (!result.focal_from_matches) fit = at_zoom(to_prior);

      const bool moved_far = Total(start.FreeCosts()) > 1.5 * Total(fit.FreeCosts());
      result.camera = fit.camera();
      if (moved_far && round + 1 < kMostRounds) continue;
      return PairsAgree(fit, scale_) ? Finish(fit, result.focal_from_matches) : Calibration{prior_, false};
    }
    return result;
  }

 private:
  Calibration Finish(const LensFit& fit, bool focal_from_matches) const {
    // The prior's own numbers wherever they stand, free of the rounding of zooming there and back.
    Camera plain = focal_from_matches ? Zoomed(prior_, MeanFocal(fit.camera()) / MeanFocal(prior_)) : prior_;
    plain.focal_known |= focal_from_matches;
    if (radial_ && fit.Cost() < kRadialGain * fit.With(plain).Cost()) {
      const int focal_count = InfoOf(plain.model).IndexOf("cx");
      std::copy(fit.camera().params.begin() + focal_count, fit.camera().params.end(),
                plain.params.begin() + focal_count);
    }
    return {plain, focal_from_matches};
  }

  const Camera& prior_;
  std::span<const CalibrationPair> pairs_;
  int threads_;
  bool radial_;
  double scale_;
};

}  // namespace

Calibration Calibrate(const Camera& prior, std::span<const CalibrationPair> pairs, int threads) {
  if (pairs.size() < kLeastPairs) return {prior, false};
  return Calibrator(prior, pairs, threads).Run();
}

}  // namespace tiepoint
