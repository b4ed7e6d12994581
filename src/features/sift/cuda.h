#pragma once

// SIFT's steps on CUDA. Each only queues kernels: counts stay on the device, and nothing waits.
// Atomics fill lists that are then sorted, and add integers, so they never decide a result.

#include <memory>
#include <span>

#include "features/cuda_extractor.h"
#include "features/sift/describe_math.h"
#include "gpu/cuda.h"

namespace tiepoint::sift {

struct FeatureSource {
  int extremum;
  float angle;
};

// All in device memory.
struct Lists : RankedLists<Extremum, SiftDescriptor> {
  Candidate* candidates;       // As many as `capacity`.
  Orientations* orientations;  // These two as many as `max_features`.
  FeatureSource* sources;
};

// `image` points into device memory. The levels that no later octave needs go to `side`, for which
// `stream` waits at the end.
void LaunchPyramid(const ImageView& image, const ScaleSpace& space, std::span<const Taps> taps,
                   const gpu::Stream& stream, const gpu::Stream& side);

// Fills `ranked` with the highest extrema, in order.
void LaunchDetection(const ScaleSpace& space, const Thresholds& thresholds, const Lists& lists,
                     cudaStream_t stream);

// Fills `keypoints` and `descriptors` from `ranked`.
void LaunchDescription(const ScaleSpace& space, const FeatureOptions& options, const Lists& lists,
                       cudaStream_t stream);

std::unique_ptr<Extractor> MakeCudaExtractor(const FeatureOptions& options, int device,
                                             int threads);

}  // namespace tiepoint::sift
