#pragma once

// Locally optimised RANSAC (Chum, Matas and Kittler, 2003), for any model that can be scored and
// refined.
//
// A trial draws a minimal sample from a pool of matches, solves it, and screens each solution by
// its MSAC score on some of the matches. A solution that beats the earlier ones, or comes close, is
// refitted to the matches near it, and scored on all. The search ends when a better model is
// unlikely to turn up.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>

#include "geometry/estimation/refine.h"
#include "geometry/estimation/scoring.h"
#include "geometry/solvers/solvers.h"
#include "geometry/verifier_tuning.h"

namespace tiepoint {

// The generator SplitMix64. Its state is one number, so seeding it for each pair costs nothing.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t operator()() {
    state_ += 0x9E3779B97F4A7C15;
    std::uint64_t bits = (state_ ^ state_ >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
  }

 private:
  std::uint64_t state_;
};

// Returns an integer from 0 to `bound` - 1. Unlike the standard distributions, it gives the same
// sequence with every C++ library.
inline int RandomBelow(Random& random, std::size_t bound) {
  return static_cast<int>((random() >> 32) * bound >> 32);
}

// A model with its MSAC score.
template <class Model>
struct ScoredModel {
  Model model;
  float score = 0;
};

// The settings that differ from one RANSAC search to another.
struct RansacOptions {
  // Samples are drawn from the matches with these indices, which come likeliest first.
  std::span<const int> sampling_pool;
  // Minimal models are screened on the matches with these indices.
  Indices screening_matches;
  double threshold_px;
  // A model with fewer inliers in the pool is of no use, so no trials are spent looking for one.
  int min_inliers_in_pool;
  RansacTrialLimits trials;
  // At most this many models are optimised although an earlier one scored higher.
  int max_runner_up_refinements = std::numeric_limits<int>::max();
  // The search may exceed `trials.max` once a model has this many inliers in the pool.
  int min_inliers_to_exceed_max_trials = std::numeric_limits<int>::max();
  // Once a model has this many inliers in the pool, the next limit applies instead.
  int ample_inliers = std::numeric_limits<int>::max();
  int max_trials_with_ample_inliers = 0;
};

// Refits a model to a bounded subset of the matches near it, for as long as its score rises.
// `errors` become those of the result.
template <class Model>
ScoredModel<Model> OptimizeLocally(const Model& start, const Correspondences& matches,
                                   double threshold_px, const VerifierTuning::Ransac& tuning,
                                   MatchErrors& errors) {
  ScoredModel<Model> best{start, MsacScore(start, matches, threshold_px, errors)};
  if (!tuning.local_optimization) return best;
  const RefineOptions options{.loss_scale_px = tuning.local_loss_scale_per_threshold * threshold_px,
                              .max_iterations = tuning.local_max_iterations};
  MatchErrors new_errors(matches);
  for (int round = 0; round < tuning.local_max_rounds; ++round) {
    const Indices nearby = errors.Inliers(tuning.local_band_per_threshold * threshold_px);
    const Model refined =
        Refine(best.model, matches.Subset(nearby, tuning.local_max_matches), options);
    const float score = MsacScore(refined, matches, threshold_px, new_errors);
    const bool rose_markedly = score > tuning.local_min_score_ratio * best.score;
    if (score > best.score) {
      best = {refined, score};
      std::swap(errors, new_errors);
    }
    if (!rose_markedly) break;
  }
  return best;
}

// Returns the Frobenius distance between two models' matrices, ignoring their scales and signs.
template <class Model>
double ModelDistance(const Model& a, const Model& b) {
  const auto unit = [](const Model& model) {
    if constexpr (std::is_same_v<Model, Pose>) {
      return model.Essential().normalized();
    } else {
      return model.matrix.normalized();
    }
  };
  return std::sqrt(std::max(0.0, 2 - 2 * std::abs(unit(a).cwiseProduct(unit(b)).sum())));
}

// Returns how many trials to make in all, if the best model has `support` inliers in the pool.
inline double RansacTrialsNeeded(int support, int sample_size, const RansacOptions& options,
                                 const VerifierTuning::Ransac& tuning) {
  const int inliers = std::max(support, options.min_inliers_in_pool);
  double clean_sample_probability = 1;
  for (int i = 0; i < sample_size; ++i) {
    const double inlier_share =
        (inliers - i) / static_cast<double>(options.sampling_pool.size() - i);
    clean_sample_probability *= std::clamp(inlier_share, 1e-6, 1 - 1e-6);
  }
  const double needed =
      tuning.trial_factor * tuning.log_miss_probability / std::log1p(-clean_sample_probability);
  int max_trials = options.trials.max;
  if (tuning.shorten_search && support >= options.ample_inliers) {
    max_trials = options.max_trials_with_ample_inliers;
  } else if (tuning.extend_search && support >= options.min_inliers_to_exceed_max_trials) {
    max_trials *= tuning.extended_trial_factor;
  }
  return std::clamp<double>(needed, options.trials.min, max_trials);
}

// Returns at most `max_size` of the indices, evenly spread among them, and in a random order. The
// bail-out test can then judge a model by any first few.
inline Indices ShuffledSelection(std::span<const int> indices, int max_size, Random& random) {
  Indices selection(std::min<std::size_t>(indices.size(), max_size));
  for (std::size_t i = 0; i < selection.size(); ++i) {
    const int other = RandomBelow(random, i + 1);
    selection[i] = selection[other];
    selection[other] = indices[i * indices.size() / selection.size()];
  }
  return selection;
}

// Draws the samples of a batch of trials, the first of which has the number `trial`. Every other
// sample comes from a slowly growing head of the pool, after PROSAC (Chum and Matas, 2005).
template <int kSampleSize>
SampleBatch<kSampleSize> DrawSamples(const Correspondences& matches, std::span<const int> pool,
                                     int trial, const VerifierTuning::Ransac& tuning,
                                     Random& random) {
  SampleBatch<kSampleSize> samples;
  for (auto& sample : samples) {
    std::size_t range = pool.size();
    if (tuning.progressive_sampling && trial % 2 == 1) {
      const std::size_t head = tuning.prosac_initial_size_in_samples * kSampleSize +
                               trial / tuning.prosac_trials_per_added_match;
      range = std::min(head, range);
    }
    ++trial;
    std::array<int, kSampleSize> picks;
    for (int i = 0; i < kSampleSize;) {
      picks[i] = RandomBelow(random, range);
      const bool is_new = std::count(picks.begin(), picks.begin() + i, picks[i]) == 0;
      if (is_new) ++i;
    }
    for (int i = 0; i < kSampleSize; ++i) sample[i] = matches.Bearings(pool[picks[i]]);
  }
  return samples;
}

// Returns the best model that the search finds, if it finds any. `solve` takes a batch of samples
// and returns their models. If it also takes matches and a score, it may leave out the models that
// cannot beat that score on them.
template <class Model, int kSampleSize, class Solve>
std::optional<ScoredModel<Model>> Ransac(const Correspondences& matches,
                                         const RansacOptions& options,
                                         const VerifierTuning::Ransac& tuning, const Solve& solve,
                                         Random& random) {
  if (std::ssize(options.sampling_pool) < kSampleSize) return std::nullopt;
  const Correspondences screening = matches.Subset(options.screening_matches);
  MatchErrors errors(matches);
  std::optional<ScoredModel<Model>> best;
  float best_minimal_score = 0;
  int runners_up = 0;
  const auto score_to_beat = [&] {
    const bool wants_runners_up =
        tuning.optimize_runners_up && runners_up < options.max_runner_up_refinements;
    const float share = wants_runners_up ? tuning.runner_up_share : 1.0f;
    // Any model fits its own sample, so it must score more than that.
    return std::max(share * best_minimal_score, kSampleSize + 0.5f);
  };
  const auto models_of = [&](const SampleBatch<kSampleSize>& samples) {
    if constexpr (requires { solve(samples); }) {
      return solve(samples);
    } else {
      return solve(samples, screening, score_to_beat());
    }
  };
  double trials = RansacTrialsNeeded(/*support=*/0, kSampleSize, options, tuning);
  for (int trial = 0; trial < trials; trial += kMinimalSamplesPerBatch) {
    const auto samples =
        DrawSamples<kSampleSize>(matches, options.sampling_pool, trial, tuning, random);
    for (const Model& model : models_of(samples)) {
      const float score =
          MsacScore(model, screening, options.threshold_px, tuning.bail_out ? score_to_beat() : 0);
      if (score <= score_to_beat()) continue;
      if (score <= best_minimal_score) {
        if (tuning.skip_duplicates && best &&
            ModelDistance(model, best->model) < tuning.duplicate_distance) {
          continue;
        }
        ++runners_up;
      }
      best_minimal_score = std::max(score, best_minimal_score);
      const ScoredModel<Model> optimized =
          OptimizeLocally(model, matches, options.threshold_px, tuning, errors);
      if (best && optimized.score <= best->score) continue;
      best = optimized;
      const Indices support = errors.InliersAmong(
          options.sampling_pool, tuning.support_band_per_threshold * options.threshold_px);
      trials = RansacTrialsNeeded(static_cast<int>(support.size()), kSampleSize, options, tuning);
    }
  }
  return best;
}

}  // namespace tiepoint
