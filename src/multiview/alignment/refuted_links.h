#pragma once

#include "multiview/alignment/reconstruction.h"

namespace tiepoint {

// What third images say against the relative poses of placed images. Both lists ascend.
struct Refutations {
  std::vector<std::pair<std::uint32_t, std::uint32_t>> links = {};
  // The links of each of these are refuted when they are taken together.
  std::vector<std::uint32_t> images = {};
};

// The reconstruction's points must be those of `tracks`.
Refutations FindRefutedLinks(const Reconstruction& reconstruction, const MeasuredTracks& tracks,
                             int threads);

}  // namespace tiepoint
