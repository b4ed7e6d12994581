#include "geometry/estimation/correspondences.h"

#include <algorithm>
#include <cstdint>
#include <limits>

#include "base/cpu.h"
#include "geometry/estimation/keypoint_lanes.h"
#include "geometry/estimation/lane_algebra.h"

namespace tiepoint {
namespace {

constexpr std::size_t kVectorsPerMatchBlock = sizeof(MatchBlock) / sizeof(Lanes);
constexpr Lanes kLaneNumbers{0, 1, 2, 3, 4, 5, 6, 7};

Lanes* VectorsOf(MatchBlock& block) { return reinterpret_cast<Lanes*>(&block); }

// Returns an upper bound on the squared angle by which a step of one pixel turns each bearing.
TIEPOINT_INLINE Lanes MaxSquaredRadiansPerPixel(const BearingLanes& bearing) {
  const Lanes by_x = Dot(bearing.derivative_by_x, bearing.derivative_by_x);
  const Lanes by_y = Dot(bearing.derivative_by_y, bearing.derivative_by_y);
  const Lanes mixed = Dot(bearing.derivative_by_x, bearing.derivative_by_y);
  return (by_x > by_y ? by_x : by_y) + (mixed < 0 ? -mixed : mixed);
}

// Returns the variance of keypoints' positions, in units of the finest features' variance.
TIEPOINT_INLINE Lanes KeypointPositionVariance(const View& view, const Lanes& scale,
                                               const VerifierTuning::ModelEstimation& tuning) {
  if (!view.has_keypoint_scales_and_angles || !tuning.weight_by_scale) return Lanes{} + 1;
  const Lanes relative =
      scale * static_cast<float>(1 / (view.pixel_size * tuning.scale_of_doubled_variance_px));
  return 1 + relative * relative;
}

// Fills in what follows from a block's bearings.
TIEPOINT_INLINE void SetPixelConversions(MatchBlock& block) {
  const BearingLanes& to = block.second;
  const VectorLanes across_y = Cross(to.derivative_by_y, to.ray);
  const Lanes per_area = 1 / Dot(to.derivative_by_x, across_y);
  block.bearing_change_to_pixel_x = per_area * across_y;
  block.bearing_change_to_pixel_y = per_area * Cross(to.ray, to.derivative_by_x);
  block.algebraic_to_pixel_error_bound =
      1 / (MaxSquaredRadiansPerPixel(block.first) + MaxSquaredRadiansPerPixel(to));
}

double RadiansPerPixel(const View& view) { return view.pixel_size / MeanFocal(*view.camera); }

}  // namespace

Correspondences::Correspondences(int size, double radians_per_pixel)
    : size_(size),
      radians_per_pixel_(radians_per_pixel),
      blocks_(DivideRoundingUp(size, kFloatsPerSimdVector)) {}

Correspondences::Correspondences(const View& first, const View& second,
                                 std::span<const Match> matches, const VerifierTuning& tuning)
    : Correspondences(static_cast<int>(matches.size()),
                      (RadiansPerPixel(first) + RadiansPerPixel(second)) / 2) {
  const LensForLanes first_lens(*first.camera, first.pixel_size);
  const LensForLanes second_lens(*second.camera, second.pixel_size);
  Vectorized(BestInstructionSet(), [&] {
    std::span<const Match> rest = matches;
    for (MatchBlock& block : blocks_) {
      const KeypointLanes from = GatherKeypoints(first, rest, &Match::first);
      const KeypointLanes to = GatherKeypoints(second, rest, &Match::second);
      rest = rest.subspan(Min<std::size_t>(kFloatsPerSimdVector, rest.size()));
      first_lens.Unproject({from.x, from.y}, block.first);
      second_lens.Unproject({to.x, to.y}, block.second);
      block.msac_weight = Lanes{} + 1;
      block.squared_residual_weight =
          2 / (KeypointPositionVariance(first, from.scale, tuning.estimation) +
               KeypointPositionVariance(second, to.scale, tuning.estimation));
      SetPixelConversions(block);
    }
    PadLastBlock();
  });
}

void Correspondences::PadLastBlock() {
  const auto used = static_cast<float>(size_ % kFloatsPerSimdVector);
  if (used == 0) return;
  Lanes* const vectors = VectorsOf(blocks_.back());
  for (std::size_t i = 0; i < kVectorsPerMatchBlock; ++i)
    vectors[i] = kLaneNumbers < used ? vectors[i] : std::numeric_limits<float>::quiet_NaN();
}

Correspondences Correspondences::Subset(std::span<const int> chosen, int max_size) const {
  Correspondences subset(std::min(static_cast<int>(chosen.size()), max_size), radians_per_pixel_);
  if (subset.size_ == 0) return subset;
  // The stride through `chosen` is in fixed point, which saves a division for each match.
  const std::uint64_t stride = (std::uint64_t{chosen.size()} << 32) / subset.size_;
  Vectorized(BestInstructionSet(), [&] {
    int next = 0;
    for (MatchBlock& block : subset.blocks_) {
      std::array<const float*, kFloatsPerSimdVector> sources;
#pragma GCC unroll 8
      for (const float*& source : sources) {
        const unsigned index = chosen[Min(next++, subset.size_ - 1) * stride >> 32];
        source = reinterpret_cast<const float*>(&blocks_[index / kFloatsPerSimdVector]) +
                 index % kFloatsPerSimdVector;
      }
      for (std::size_t i = 0; i < kVectorsPerMatchBlock; ++i) {
        VectorsOf(block)[i] =
            LanesOf([&](int lane) { return sources[lane][i * kFloatsPerSimdVector]; });
      }
    }
    subset.PadLastBlock();
  });
  return subset;
}

}  // namespace tiepoint
