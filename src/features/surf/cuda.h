#pragma once

#include "features/cuda_extractor.h"
#include "features/surf/plan.h"

namespace tiepoint::surf {

// All in device memory.
struct Lists : RankedLists<Peak, SurfDescriptor> {
  std::uint16_t* greys;
  std::uint32_t* band_sums;
  std::array<float*, 2> responses;  // Octaves take turns.
};

// Queues every step, from `image`, which points into device memory, to the features. Atomics fill a
// list that is then sorted, so they never decide a result.
void LaunchSurf(const ImageView& image, const Plan& plan, const FeatureOptions& options,
                const Lists& lists, cudaStream_t stream);

}  // namespace tiepoint::surf
