#include "geometry/estimation/scoring.h"

#include <bit>
#include <limits>
#include <numbers>

#include "base/cpu.h"
#include "geometry/estimation/lane_algebra.h"

namespace tiepoint {
namespace {

// This is the squared error of a match that lies behind a camera.
constexpr float kErrorOfPointBehindCamera = std::numeric_limits<float>::infinity();
// The bail-out test is made after this many blocks, since it needs a sum across the lanes.
constexpr int kMatchBlocksPerBailOutTest = 4;

// This table lists the positions of each byte's set bits, and so turns a mask of lanes into
// indices.
constexpr auto kSetBitPositionsByByte = [] {
  std::array<std::array<int, kFloatsPerSimdVector>, 256> table{};
  for (unsigned byte = 0; byte < table.size(); ++byte) {
    int count = 0;
    for (int lane = 0; lane < kFloatsPerSimdVector; ++lane) {
      if ((byte >> lane & 1) != 0) table[byte][count++] = lane;
    }
  }
  return table;
}();

// The squared errors of eight matches, in pixels.
struct SquaredErrors {
  Lanes for_score;
  // A match is an inlier if this is below the squared threshold. It differs from the other only for
  // a point behind a camera.
  Lanes for_inlier_test;
};

// Computes a model's errors for a block of matches.
template <class Model>
class SquaredMatchErrorFunction;

template <>
class SquaredMatchErrorFunction<Fundamental> {
 public:
  SquaredMatchErrorFunction(const Fundamental& model, double /*radians_per_pixel*/)
      : model_matrix_(model.matrix) {}

  TIEPOINT_INLINE SquaredErrors operator()(const MatchBlock& block) const {
    const Lanes error = SampsonErrorTerms(model_matrix_, block).SquaredError();
    return {error, error};
  }

 private:
  FloatMatrix3x3 model_matrix_;
};

// This gives a lower bound on the true error, for a third of the work. The matrix has unit norm, so
// its largest singular value is the root of a half, and that bounds the gradient.
template <>
class SquaredMatchErrorFunction<Essential> {
 public:
  SquaredMatchErrorFunction(const Essential& model, double /*radians_per_pixel*/)
      : model_matrix_(std::numbers::sqrt2 * model.matrix) {}

  TIEPOINT_INLINE SquaredErrors operator()(const MatchBlock& block) const {
    const Lanes constraint = Dot(block.second.ray, model_matrix_ * block.first.ray);
    const Lanes error = constraint * constraint * block.algebraic_to_pixel_error_bound;
    return {error, error};
  }

 private:
  FloatMatrix3x3 model_matrix_;
};

template <>
class SquaredMatchErrorFunction<Pose> {
 public:
  SquaredMatchErrorFunction(const Pose& pose, double radians_per_pixel)
      : essential_(pose.Essential()),
        rotation_(pose.rotation),
        translation_{static_cast<float>(pose.translation.x()),
                     static_cast<float>(pose.translation.y()),
                     static_cast<float>(pose.translation.z())},
        error_per_depth_(static_cast<float>(-1 / (2 * radians_per_pixel))) {}

  TIEPOINT_INLINE SquaredErrors operator()(const MatchBlock& block) const {
    const auto along_baseline = [&](const VectorLanes& v) {
      return translation_[0] * v.x + translation_[1] * v.y + translation_[2] * v.z;
    };
    const VectorLanes rotated = rotation_ * block.first.ray;
    const Lanes cosine = Dot(rotated, block.second.ray);
    const Lanes first = along_baseline(rotated);
    const Lanes second = along_baseline(block.second.ray);
    // These are the two depths times the squared sine of the parallax. For a distant point that is
    // about the parallax itself, which noise can make negative by twice the threshold.
    const Lanes depth1 = cosine * second - first;
    const Lanes depth2 = second - cosine * first;
    const Lanes behind = error_per_depth_ * (depth1 < depth2 ? depth1 : depth2);
    const Lanes squared_behind = behind * (behind > 0 ? behind : 0.0f);
    const Lanes error = SampsonErrorTerms(essential_, block).SquaredError();
    return {error, squared_behind > error ? squared_behind : error};
  }

 private:
  FloatMatrix3x3 essential_;
  FloatMatrix3x3 rotation_;
  std::array<float, 3> translation_;
  float error_per_depth_;
};

template <>
class SquaredMatchErrorFunction<Homography> {
 public:
  SquaredMatchErrorFunction(const Homography& model, double /*radians_per_pixel*/)
      : model_matrix_(model.matrix) {}

  TIEPOINT_INLINE SquaredErrors operator()(const MatchBlock& block) const {
    const TransferErrorTerms terms(model_matrix_, block);
    const Lanes error = terms.inverse_depth > 0.0f ? terms.dx * terms.dx + terms.dy * terms.dy
                                                   : kErrorOfPointBehindCamera;
    return {error, error};
  }

 private:
  FloatMatrix3x3 model_matrix_;
};

// Sums a model's score over one block after another.
template <class Model>
class MsacScoreSum {
 public:
  MsacScoreSum(const Model& model, const Correspondences& matches, double threshold_px)
      : errors_of_(model, matches.radians_per_pixel()),
        squared_threshold_(static_cast<float>(threshold_px * threshold_px)),
        per_squared_threshold_(1 / squared_threshold_) {}

  // Returns the squared errors that decide which of the matches are inliers.
  TIEPOINT_INLINE Lanes Add(const MatchBlock& block) {
    const SquaredErrors squared = errors_of_(block);
    const Lanes scores = (1.0f - squared.for_score * per_squared_threshold_) * block.msac_weight;
    sums_ += squared.for_inlier_test < squared_threshold_ ? scores : 0.0f;
    return squared.for_inlier_test;
  }

  TIEPOINT_INLINE float total() const { return Sum(sums_); }

 private:
  SquaredMatchErrorFunction<Model> errors_of_;
  float squared_threshold_;
  float per_squared_threshold_;
  Lanes sums_{};
};

}  // namespace

Indices MatchErrors::Inliers(double threshold_px) const {
  const auto squared_threshold = static_cast<float>(threshold_px * threshold_px);
  const int size = static_cast<int>(squared_errors_.size());
  Indices inliers(size);
  inliers.resize(Vectorized(BestInstructionSet(), [&] {
    int count = 0;
    for (int first = 0; first < size; first += kFloatsPerSimdVector) {
      constexpr Lanes kBits{1, 2, 4, 8, 16, 32, 64, 128};
      const Lanes errors = *reinterpret_cast<const Lanes*>(&squared_errors_[first]);
      const auto passed = static_cast<std::uint8_t>(Sum(errors < squared_threshold ? kBits : 0.0f));
      int* out = &inliers[count];
#pragma omp simd
      for (int i = 0; i < kFloatsPerSimdVector; ++i)
        out[i] = first + kSetBitPositionsByByte[passed][i];
      count += std::popcount(passed);
    }
    return count;
  }));
  return inliers;
}

Indices MatchErrors::InliersAmong(std::span<const int> indices, double threshold_px) const {
  const auto squared_threshold = static_cast<float>(threshold_px * threshold_px);
  Indices inliers(indices.size());
  std::size_t count = 0;
  for (const int index : indices) {
    inliers[count] = index;
    count += squared_errors_[index] < squared_threshold ? 1 : 0;
  }
  inliers.resize(count);
  return inliers;
}

template <class Model>
float MsacScore(const Model& model, const Correspondences& matches, double threshold_px,
                float score_to_beat) {
  return Vectorized(BestInstructionSet(), [&] {
    MsacScoreSum<Model> score(model, matches, threshold_px);
    const std::span<const MatchBlock> blocks = matches.blocks();
    // A better model scores at least this much on an average block. The variance of a sum of such
    // scores is about its mean, which gives the bail-out test its margin.
    const float score_per_block = score_to_beat / static_cast<int>(blocks.size());
    for (int done = 1; done <= std::ssize(blocks); ++done) {
      score.Add(blocks[done - 1]);
      if (done % kMatchBlocksPerBailOutTest == 0) {
        const float expected = score_per_block * done;
        constexpr float kSigmas = VerifierTuning::Ransac::kBailOutSigmas;
        if (score.total() < expected - kSigmas * std::sqrt(expected)) return 0.0f;
      }
    }
    return score.total();
  });
}

template <class Model>
float MsacScore(const Model& model, const Correspondences& matches, double threshold_px,
                MatchErrors& errors) {
  return Vectorized(BestInstructionSet(), [&] {
    MsacScoreSum<Model> score(model, matches, threshold_px);
    float* out = errors.data();
    for (const MatchBlock& block : matches.blocks()) {
      *reinterpret_cast<Lanes*>(out) = score.Add(block);
      out += kFloatsPerSimdVector;
    }
    return score.total();
  });
}

template float MsacScore(const Fundamental&, const Correspondences&, double, float);
template float MsacScore(const Essential&, const Correspondences&, double, float);
template float MsacScore(const Pose&, const Correspondences&, double, float);
template float MsacScore(const Homography&, const Correspondences&, double, float);
template float MsacScore(const Fundamental&, const Correspondences&, double, MatchErrors&);
template float MsacScore(const Pose&, const Correspondences&, double, MatchErrors&);
template float MsacScore(const Homography&, const Correspondences&, double, MatchErrors&);

}  // namespace tiepoint
