#pragma once

// SIFT's steps on CUDA. Each only queues kernels: counts stay on the device, and nothing waits.
// Atomics fill lists that are then sorted, and add integers, so they never decide a result.

#include <cstring>
#include <memory>
#include <span>

#include "features/extractor.h"
#include "features/sift/describe_math.h"
#include "gpu/runtime.h"

namespace tiepoint::sift {

constexpr int kScoreBins = 8192;

// Higher scores get lower bins: 512 to each doubling, from 2^10 downwards.
TIEPOINT_INLINE int ScoreBin(float score) {
  constexpr int kBitsOfHighest = (127 + 10) << 23;
  int bits = 0;
  memcpy(&bits, &score, sizeof bits);
  return Clamp((kBitsOfHighest - bits) >> 14, 0, kScoreBins - 1);
}

struct Totals {
  int candidates;  // Found; more than the lists hold if they overflowed.
  int extrema;
  int ranked;  // At most the cap.
  int features;
};

// Zero at the start of each image.
struct Counters : Totals {
  alignas(16) std::array<int, kScoreBins> bin_sizes;
  std::array<int, kScoreBins> bin_starts;
};

struct FeatureSource {
  int extremum;
  float angle;
};

// All in device memory.
struct Lists {
  Counters* counters;
  int capacity;  // Of the next three.
  Candidate* candidates;
  Extremum* extrema;
  Extremum* binned;
  int max_features;  // The capacity of the rest.
  Extremum* ranked;
  Orientations* orientations;
  FeatureSource* sources;
  Keypoint* keypoints;
  Descriptor* descriptors;
};

// `image` points into device memory. The levels that no later octave needs go to `side`, for which
// `stream` waits at the end.
void LaunchPyramid(const ImageView& image, const ScaleSpace& space, std::span<const Taps> taps,
                   const gpu::Stream& stream, const gpu::Stream& side);

// Fills `extrema`, in no particular order, and `bin_sizes`.
void LaunchDetection(const ScaleSpace& space, const Thresholds& thresholds, const Lists& lists,
                     cudaStream_t stream);

// Fills `ranked` with the highest of `extrema`, in order.
void LaunchRanking(const Lists& lists, cudaStream_t stream);

// Fills `keypoints` and `descriptors` from `ranked`.
void LaunchDescription(const ScaleSpace& space, const SiftOptions& options, const Lists& lists,
                       cudaStream_t stream);

std::unique_ptr<Extractor> MakeCudaExtractor(const SiftOptions& options, int device, int threads);

}  // namespace tiepoint::sift
