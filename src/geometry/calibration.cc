#include "geometry/calibration.h"

#include <omp.h>

#include <algorithm>
#include <numeric>
#include <optional>

#include "base/pooled_for.h"
#include "geometry/lens_fit.h"
#include "geometry/verify.h"

namespace tiepoint {
namespace {

constexpr std::size_t kLeastPairs = 3;
constexpr std::size_t kLeastInliers = 40;
constexpr std::size_t kInliersPerPair = 160;
constexpr int kMostRounds = 3;
constexpr double kStraighteningGain = 1.5;  // From which the inliers are collected again.
// Of the way to a corner. One radial term cannot follow a wide lens further, and trying to would
// spoil the focal length.
constexpr double kLargestRadius = 0.8;

// The motion tells the focal length if being this far off, either way, raises the cost by so much.
constexpr double kProbeZoom = 1.15;
constexpr double kTellingRise = 1.1;
constexpr double kAgreeingZoom = 1.03;  // A prior this close is kept.
constexpr double kRadialGain = 0.97;    // The share of the cost below which a radial term is real.

// A pair disagrees if its own fundamental matrix fits so much better than the common lens.
constexpr double kDisagreeingCost = 2.5;
constexpr double kMostDisagreeing = 0.25;

std::optional<LensSample> SampleOf(const CalibrationPair& pair, const Camera& camera) {
  LensSample sample{pair.first, pair.second, {}};
  sample.first.camera = sample.second.camera = &camera;
  const TwoViewGeometry geometry =
      VerifyPair(sample.first, sample.second, pair.matches, pair.options).geometry;
  std::vector<std::pair<double, std::size_t>> order;
  for (std::size_t i = 0; i < geometry.inliers.size(); ++i) {
    const auto radius = [&](const Keypoint& point) {
      return std::hypot(2 * point.x - camera.width, 2 * point.y - camera.height) /
             std::hypot(camera.width, camera.height);
    };
    const double outer = std::max(radius(pair.first.keypoints[geometry.inliers[i].first]),
                                  radius(pair.second.keypoints[geometry.inliers[i].second]));
    if (outer < kLargestRadius) order.emplace_back(outer, i);
  }
  const std::size_t count = order.size();
  if (count < kLeastInliers) return std::nullopt;

  // Densest among the outermost, which say the most about the lens.
  std::ranges::sort(order, std::greater());
  const std::size_t wanted = std::min(count, kInliersPerPair);
  for (std::size_t i = 0; i < wanted; ++i) {
    const std::size_t place = i + (count - wanted) * i * i / (wanted * wanted);
    sample.inliers.push_back(geometry.inliers[order[place].second]);
  }

  return sample;
}

std::vector<LensSample> SamplesOf(std::span<const CalibrationPair> pairs, Camera camera,
                                  int threads) {
  camera.focal_known = false;
  std::vector<std::optional<LensSample>> found(pairs.size());
  PooledFor(pairs.size(), threads, [&](std::size_t i) { found[i] = SampleOf(pairs[i], camera); });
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
  for (const double long_sides : {0.33, 0.5, 0.75, 1.2, 1.9, 3.0}) {
    const double zoom = long_sides * std::max(camera.width, camera.height) / MeanFocal(camera);
    LensFit fit = start.With(Zoomed(camera, zoom));
    if (fit.Cost() * kTellingRise < best.Cost()) best = std::move(fit);
  }
  return best;
}

bool PairsAgree(const LensFit& fit, double scale) {
  const std::vector<double> free_costs = fit.FundamentalCosts();
  std::size_t disagreeing = 0;
  for (std::size_t i = 0; i < free_costs.size(); ++i) {
    // The second term allows for a principal point that is a little off the centre.
    disagreeing += fit.costs()[i] > kDisagreeingCost * free_costs[i] + 0.05 * scale * scale ? 1 : 0;
  }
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

  // A wrong lens hides the matches near the rim, so each round that straightens it much collects
  // again.
  Calibration Run() const {
    Camera camera = prior_;
    for (int round = 1;; ++round) {
      const std::vector<LensSample> samples = SamplesOf(pairs_, camera, threads_);
      if (samples.size() < kLeastPairs) return {.camera = prior_, .had_enough_pairs = false};
      const LensFit start(camera, samples, scale_, threads_);
      LensFit fit = start.Optimized({.focal = false, .radial = radial_});
      if (round == 1) fit = BestOfManyFocals(fit);
      fit = fit.Optimized({.focal = true, .radial = radial_});
      if (round == kMostRounds ||
          Total(start.FundamentalCosts()) < kStraighteningGain * Total(fit.FundamentalCosts())) {
        return PairsAgree(fit, scale_) ? WhatIsProven(fit) : Calibration{prior_, false};
      }
      camera = fit.camera();
    }
  }

 private:
  LensFit AtZoom(const LensFit& fit, double zoom) const {
    return fit.With(Zoomed(fit.camera(), zoom)).Optimized({.focal = false, .radial = radial_});
  }

  bool OverrulesPrior(const LensFit& best) const {
    const double zoom = MeanFocal(prior_) / MeanFocal(best.camera());
    if (prior_.focal_known && std::max(zoom, 1 / zoom) < kAgreeingZoom) return false;
    return AtZoom(best, kProbeZoom).Cost() > kTellingRise * best.Cost() &&
           AtZoom(best, 1 / kProbeZoom).Cost() > kTellingRise * best.Cost();
  }

  Calibration WhatIsProven(const LensFit& best) const {
    const double zoom = MeanFocal(best.camera()) / MeanFocal(prior_);
    const bool overrules = OverrulesPrior(best);
    Calibration result{overrules ? Zoomed(prior_, zoom) : prior_, overrules};
    result.camera.focal_known |= overrules;
    if (!radial_) return result;

    // A radial term must do more than make up for a focal length that is only a guess.
    const LensFit bent = overrules ? best : AtZoom(best, 1 / zoom);
    const LensFit straight =
        bent.With(result.camera).Optimized({.focal = !result.camera.focal_known, .radial = false});
    if (bent.Cost() < kRadialGain * straight.Cost()) {
      const int focal_count = InfoOf(prior_.model).FocalCount();
      std::copy(bent.camera().params.begin() + focal_count, bent.camera().params.end(),
                result.camera.params.begin() + focal_count);
    }
    return result;
  }

  const Camera& prior_;
  std::span<const CalibrationPair> pairs_;
  int threads_;
  bool radial_;
  double scale_;
};

}  // namespace

Calibration Calibrate(const Camera& prior, std::span<const CalibrationPair> pairs, int threads) {
  if (pairs.size() < kLeastPairs) return {.camera = prior, .had_enough_pairs = false};
  Calibration found = Calibrator(prior, pairs, threads).Run();
  omp_pause_resource_all(omp_pause_soft);  // Or its threads would spin on the next stage's cores.
  return found;
}

}  // namespace tiepoint
