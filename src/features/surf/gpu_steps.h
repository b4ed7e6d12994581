#pragma once

// The bodies of the kernels, which CUDA and OpenCL share. Portable: see portable.h.
//
// Every kernel runs in groups of kGroupThreads, each of which passes its own `thread`.

#ifdef __cplusplus
#include "features/surf/describe_math.h"
#include "features/surf/gpu_shape.h"

namespace tiepoint::surf {
#endif

// ---- Integral image

TIEPOINT_INTEGER(kRunPixels, 16);
TIEPOINT_INTEGER(kChunkPixels, kRunPixels* kGroupThreads);

struct RowScratch {
  uint32_t runs[kGroupThreads][kRunPixels + 1];  // Padded, so that threads meet in no bank.
  uint32_t totals[2][kGroupThreads];
};

// Fills the row of the integral below `row` with the sums along that row alone.
// Split: a group per row, and a thread per run of a chunk. Bound: the latency of its barriers.
TIEPOINT_KERNEL_BODY void SumAlongRow(const TIEPOINT_GLOBAL uint16_t* greys, struct Integral image,
                                      int row, int thread,
                                      TIEPOINT_LOCAL struct RowScratch* scratch) {
  TIEPOINT_GLOBAL uint32_t* sums = image.sums + (row + 1) * image.pitch;
  if (thread == 0) sums[0] = 0;
  uint32_t before_chunk = 0;
  for (int chunk = 0; chunk < image.width; chunk += kChunkPixels) {
    for (int i = 0; i < kRunPixels; ++i) {
      const int x = i * kGroupThreads + thread;
      scratch->runs[x / kRunPixels][x % kRunPixels] =
          greys[row * image.width + Min(chunk + x, image.width - 1)];
    }
    TIEPOINT_BARRIER();
    uint32_t total = 0;
    for (int i = 0; i < kRunPixels; ++i) {
      total += scratch->runs[thread][i];
      scratch->runs[thread][i] = total;
    }
    scratch->totals[0][thread] = total;
    TIEPOINT_BARRIER();
    total = 0;
    for (int i = 0; i < kGroupThreads; ++i) total += i < thread ? scratch->totals[0][i] : 0;
    scratch->totals[1][thread] = total;
    TIEPOINT_BARRIER();
    for (int i = 0; i < kRunPixels; ++i) {
      const int x = i * kGroupThreads + thread;
      if (chunk + x < image.width) {
        sums[chunk + x + 1] = before_chunk + scratch->totals[1][x / kRunPixels] +
                              scratch->runs[x / kRunPixels][x % kRunPixels];
      }
    }
    before_chunk += scratch->totals[1][kGroupThreads - 1] + scratch->totals[0][kGroupThreads - 1];
    TIEPOINT_BARRIER();
  }
}

// These two add the rows up, with a thread per column of a band. Bound: memory bandwidth.
TIEPOINT_KERNEL_BODY void SumBand(struct Integral image, int column, int band,
                                  TIEPOINT_GLOBAL uint32_t* band_sums) {
  if (column > image.width) return;
  uint32_t sum = 0;
#pragma unroll
  for (int i = 1; i <= kBandRows; ++i) {
    const int row = band * kBandRows + i;
    if (row <= image.height) sum += image.sums[row * image.pitch + column];
  }
  band_sums[band * image.pitch + column] = sum;
}

TIEPOINT_KERNEL_BODY void SumDownBand(struct Integral image, int column, int band,
                                      const TIEPOINT_GLOBAL uint32_t* band_sums) {
  if (column > image.width) return;
  if (band == 0) image.sums[column] = 0;
  uint32_t sum = 0;
  for (int above = 0; above < band; ++above) sum += band_sums[above * image.pitch + column];
  const int top = band * kBandRows + 1;
  uint32_t along[kBandRows];  // All are read before any is written, to keep the reads in flight.
#pragma unroll
  for (int i = 0; i < kBandRows; ++i)
    along[i] = image.sums[Min(top + i, image.height) * image.pitch + column];
#pragma unroll
  for (int i = 0; i < kBandRows; ++i) {
    sum += along[i];
    if (top + i <= image.height) image.sums[(top + i) * image.pitch + column] = sum;
  }
}

// ---- Detection. `responses` holds one octave's layers, one after another.

TIEPOINT_KERNEL_BODY struct Strides StridesOf(struct Octave octave) {
  const struct Strides strides = {-octave.columns, octave.columns,
                                  (ptrdiff_t)octave.columns * octave.rows};
  return strides;
}

TIEPOINT_KERNEL_BODY ptrdiff_t IndexOf(struct Octave octave, int column, int row, int layer) {
  return layer * StridesOf(octave).layer + row * octave.columns + column;
}

// The pixels between a sample and the image's nearest edge; negative outside it.
TIEPOINT_KERNEL_BODY int MarginOf(struct Integral image, struct Octave octave, int column,
                                  int row) {
  const int x = column * octave.step;
  const int y = row * octave.step;
  return Min(Min(x, image.width - 1 - x), Min(y, image.height - 1 - y));
}

TIEPOINT_KERNEL_BODY void StoreColumn(struct Integral image, struct Octave octave, int column,
                                      int top, int layer, int lobe,
                                      TIEPOINT_GLOBAL float* responses) {
#pragma unroll 1
  for (int row = top; row < top + kThreadRows; ++row) {
    if (MarginOf(image, octave, column, row) < FilterMargin(octave, layer)) continue;
    responses[IndexOf(octave, column, row, layer)] =
        Response(HessianAt(CornerOf(image, octave, column, row), image.pitch, lobe), lobe);
  }
}

// `block_row` counts each row of blocks once for each layer.
// Split: a thread per column of a few samples of one layer.
// Bound: the first-level cache, at 32 reads a response.
TIEPOINT_KERNEL_BODY void StoreResponses(struct Integral image, struct Octave octave,
                                         struct Octave finer, int column, int block_row, int thread,
                                         const TIEPOINT_GLOBAL float* finer_responses,
                                         TIEPOINT_GLOBAL float* responses) {
  const int layer = block_row % octave.layers;
  const int top = (block_row / octave.layers * kBlockRows + thread / kBlockColumns) * kThreadRows;
  const int lobe = LobeOf(octave, layer);
  if (octave.index > 0 && layer < 2) {  // The finer octave has these two filters too.
    for (int row = top; row < top + kThreadRows; ++row) {
      if (MarginOf(image, octave, column, row) < FilterMargin(octave, layer)) continue;
      responses[IndexOf(octave, column, row, layer)] =
          finer_responses[IndexOf(finer, 2 * column, 2 * row, finer.layers - 3 + 2 * layer)];
    }
    return;
  }
  // Most responses are those of a few lobes, and a constant one turns addresses into fixed offsets.
  switch (lobe) {
    case 3:
      StoreColumn(image, octave, column, top, layer, 3, responses);
      break;
    case 5:
      StoreColumn(image, octave, column, top, layer, 5, responses);
      break;
    case 7:
      StoreColumn(image, octave, column, top, layer, 7, responses);
      break;
    case 9:
      StoreColumn(image, octave, column, top, layer, 9, responses);
      break;
    default:
      StoreColumn(image, octave, column, top, layer, lobe, responses);
  }
}

// Split: a thread per sample. Bound: memory latency.
TIEPOINT_KERNEL_BODY bool PeakAt(struct Integral image, struct Octave octave, int column, int row,
                                 int layer, const TIEPOINT_GLOBAL float* responses, float threshold,
                                 struct Peak* peak) {
  if (MarginOf(image, octave, column, row) < SearchMargin(octave, layer)) return false;
  const struct Strides to = StridesOf(octave);
  const TIEPOINT_GLOBAL float* at = responses + IndexOf(octave, column, row, layer);
  return at[0] > threshold && TopsItsLayer(at, to, threshold) &&
         FindPeak(image, octave, column, row, layer, at, to, peak);
}

// ---- Description

struct DescribeScratch {
  struct Gradient samples[kDescriptorSamples];
  int sample_bins[kGroupThreads];  // Room for the compiler to read them in fours.
  struct Gradient bins[kAngleBins];
  struct Gradient windows[kAngleBins];
  float elements[kElements];
  float angle;
};

TIEPOINT_KERNEL_BODY void OrientInGroup(struct Integral image, struct Peak peak, int thread,
                                        TIEPOINT_LOCAL struct DescribeScratch* scratch) {
  if (thread < kOrientationSamples) {
    const struct Gradient sample = OrientationSample(image, peak, thread);
    scratch->samples[thread] = sample;
    scratch->sample_bins[thread] = AngleBin(sample);
  }
  TIEPOINT_BARRIER();
  if (thread < kAngleBins) {
    struct Gradient sum = {0, 0};
    for (int i = 0; i < kOrientationSamples; ++i) {
      sum.x += scratch->sample_bins[i] == thread ? scratch->samples[i].x : 0;
      sum.y += scratch->sample_bins[i] == thread ? scratch->samples[i].y : 0;
    }
    scratch->bins[thread] = sum;
  }
  TIEPOINT_BARRIER();
  if (thread < kAngleBins) scratch->windows[thread] = WindowSum(scratch->bins, thread);
  TIEPOINT_BARRIER();
}

// `descriptor` is a SurfDescriptor's bytes.
// Split: a group per peak, and a thread per sample, bin or region. Bound: scattered reads.
TIEPOINT_KERNEL_BODY void DescribeInGroup(struct Integral image, struct Peak peak, bool upright,
                                          float upright_angle, int thread,
                                          TIEPOINT_LOCAL struct DescribeScratch* scratch,
                                          TIEPOINT_GLOBAL float* angle,
                                          TIEPOINT_GLOBAL int8_t* descriptor) {
  if (!upright) OrientInGroup(image, peak, thread, scratch);
  if (thread == 0) scratch->angle = upright ? upright_angle : DominantAngle(scratch->windows);
  TIEPOINT_BARRIER();
  const struct Gradient axis = {cosf(scratch->angle), sinf(scratch->angle)};
  for (int i = thread; i < kDescriptorSamples; i += kGroupThreads) {
    scratch->samples[i] = DescriptorSample(image, peak, axis, i);
  }
  TIEPOINT_BARRIER();
  if (thread < kElements / 4) SumRegion(scratch->samples, thread, scratch->elements);
  TIEPOINT_BARRIER();
  if (thread < kElements)
    descriptor[thread] = ToByte(scratch->elements[thread] * NormalizingFactor(scratch->elements));
  if (thread == 0) {
    *angle = scratch->angle;
    descriptor[kElements] = (int8_t)peak.laplacian_sign;
  }
}

#ifdef __cplusplus
}  // namespace tiepoint::surf
#endif
