#pragma once

// How many groups of threads each kernel gets, on CUDA and on OpenCL.

#include <array>

#include "features/surf/gpu_shape.h"
#include "features/surf/plan.h"

namespace tiepoint::surf {

using Groups = std::array<int, 2>;  // Across and down.

inline Groups BandGroups(const Plan& plan) {
  return {DivideRoundingUp(plan.working.width + 1, kGroupThreads),
          DivideRoundingUp(plan.working.height, kBandRows)};
}

inline std::size_t BandSumCount(const Plan& plan) {
  return std::size_t{1} * BandGroups(plan)[1] * plan.integral.pitch;
}

inline Groups SearchGroups(const Octave& octave) {
  return {DivideRoundingUp(octave.columns, kBlockColumns),
          DivideRoundingUp(octave.rows, kBlockRows)};
}

inline Groups ResponseGroups(const Octave& octave) {
  const auto [across, down] = SearchGroups(octave);
  return {across, DivideRoundingUp(down, kThreadRows) * octave.layers};
}

}  // namespace tiepoint::surf
