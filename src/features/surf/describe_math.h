#pragma once

// Orientations and descriptors from Haar wavelets (sections 4.1 and 4.2). Portable: see portable.h.
//
// The descriptor departs from the paper twice, for more correct matches: its wavelets are as wide
// as the orientation's, not half that, and its Gaussian's sigma is 8 scales, not 3.3.
//
// Each function gives one sample, one bin or one element, and adds in a fixed order. The CPU calls
// them in loops, and a GPU from the threads of a group.

#ifdef __cplusplus
#include "features/fast_math.h"
#include "features/surf/detect_math.h"

namespace tiepoint::surf {
#endif

struct Gradient {
  float x;
  float y;
};

// The two wavelets around the pixel corner nearest (x, y), each half of them `reach` wide. Zero
// where they would leave the image.
TIEPOINT_INLINE struct Gradient HaarAt(struct Integral image, float x, float y, int reach) {
  const int wanted_x = Rounded(x);
  const int wanted_y = Rounded(y);
  const int column = Clamp(wanted_x, reach, image.width - reach);
  const int row = Clamp(wanted_y, reach, image.height - reach);
  const int middle = row * image.pitch + column;
  const int above = middle - reach * image.pitch;
  const int below = middle + reach * image.pitch;
  const TIEPOINT_GLOBAL uint32_t* sums = image.sums;
  const uint32_t falling = sums[below + reach] - sums[above - reach];
  const uint32_t rising = sums[below - reach] - sums[above + reach];
  const uint32_t dx = falling + rising - 2 * (sums[below] - sums[above]);
  const uint32_t dy = falling - rising - 2 * (sums[middle + reach] - sums[middle - reach]);
  const float weight = column == wanted_x && row == wanted_y ? 1.0f : 0.0f;
  const struct Gradient gradient = {weight * (float)(int)dx, weight * (float)(int)dy};
  return gradient;
}

// Wavelets are four scales wide.
TIEPOINT_INLINE int WaveletReach(struct Peak peak) { return Rounded(2 * peak.scale); }

// ---- Orientation

TIEPOINT_INTEGER(kOrientationSide, 11);
TIEPOINT_INTEGER(kOrientationSamples, kOrientationSide* kOrientationSide);
TIEPOINT_INTEGER(kAngleBins, 60);
TIEPOINT_INTEGER(kWindowBins, kAngleBins / 6);  // A sixth of a turn.

// Within six scales of the peak, a scale apart.
TIEPOINT_INLINE struct Gradient OrientationSample(struct Integral image, struct Peak peak,
                                                  int sample) {
  const int column = sample % kOrientationSide - kOrientationSide / 2;
  const int row = sample / kOrientationSide - kOrientationSide / 2;
  const float square = (float)(column * column + row * row);
  const float weight = square < 36 ? Decay(square * (0.5f / (2.5f * 2.5f))) : 0;
  const struct Gradient haar = HaarAt(image, peak.x + (float)column * peak.scale,
                                      peak.y + (float)row * peak.scale, WaveletReach(peak));
  const struct Gradient weighted = {weight * haar.x, weight * haar.y};
  return weighted;
}

TIEPOINT_INLINE int AngleBin(struct Gradient gradient) {
  return Min((int)(kAngleBins * AngleInTurns(gradient.x, gradient.y)), (int)kAngleBins - 1);
}

TIEPOINT_INLINE struct Gradient WindowSum(const TIEPOINT_LOCAL struct Gradient* bins, int first) {
  struct Gradient sum = {0, 0};
  for (int i = first; i < first + kWindowBins; ++i) {
    const int bin = i < kAngleBins ? i : i - kAngleBins;
    sum.x += bins[bin].x;
    sum.y += bins[bin].y;
  }
  return sum;
}

// The direction of the longest of the windows' sums, in radians.
TIEPOINT_INLINE float DominantAngle(const TIEPOINT_LOCAL struct Gradient* windows) {
  int best = 0;
  float longest = 0;
  for (int i = 0; i < kAngleBins; ++i) {
    const float square = windows[i].x * windows[i].x + windows[i].y * windows[i].y;
    best = square > longest ? i : best;
    longest = Max(longest, square);
  }
  return kTurn * AngleInTurns(windows[best].x, windows[best].y);
}

// ---- Descriptor

TIEPOINT_INTEGER(kRegionSide, 5);
TIEPOINT_INTEGER(kDescriptorSide, 4 * kRegionSide);
TIEPOINT_INTEGER(kDescriptorSamples, kDescriptorSide* kDescriptorSide);
TIEPOINT_INTEGER(kElements, 64);
TIEPOINT_REAL(kLength, 256);
TIEPOINT_REAL(kLargestByte, 127);

// A sample of the grid that is turned to the unit vector `axis`, along and across that axis.
TIEPOINT_INLINE struct Gradient DescriptorSample(struct Integral image, struct Peak peak,
                                                 struct Gradient axis, int sample) {
  const int row = sample / kDescriptorSide;
  const float u = (float)(sample - row * kDescriptorSide) - 0.5f * (kDescriptorSide - 1);
  const float v = (float)row - 0.5f * (kDescriptorSide - 1);
  const float weight = Decay((u * u + v * v) * (0.5f / (8 * 8)));
  const struct Gradient haar =
      HaarAt(image, peak.x + peak.scale * (u * axis.x - v * axis.y),
             peak.y + peak.scale * (u * axis.y + v * axis.x), WaveletReach(peak));
  const struct Gradient turned = {weight * (haar.x * axis.x + haar.y * axis.y),
                                  weight * (haar.y * axis.x - haar.x * axis.y)};
  return turned;
}

// Fills the four `elements` of one of the 16 regions.
TIEPOINT_INLINE void SumRegion(const TIEPOINT_LOCAL struct Gradient* samples, int region,
                               TIEPOINT_LOCAL float* elements) {
  samples += kRegionSide * (region / 4 * kDescriptorSide + region % 4);
  struct Gradient sum = {0, 0};
  struct Gradient sizes = {0, 0};
  for (int row = 0; row < kRegionSide; ++row) {
    for (int column = 0; column < kRegionSide; ++column) {
      const struct Gradient sample = samples[row * kDescriptorSide + column];
      sum.x += sample.x;
      sum.y += sample.y;
      sizes.x += fabsf(sample.x);
      sizes.y += fabsf(sample.y);
    }
  }
  elements[4 * region] = sum.x;
  elements[4 * region + 1] = sum.y;
  elements[4 * region + 2] = sizes.x;
  elements[4 * region + 3] = sizes.y;
}

// What brings the elements to kLength, allowing for those that a byte cuts short. Matching takes a
// product for a cosine, so the length matters more than the largest elements do.
TIEPOINT_INLINE float NormalizingFactor(const TIEPOINT_LOCAL float* elements) {
  float factor = 0;
  int allowed_for = -1;
  for (int cut = 0; cut > allowed_for && cut <= 4;) {
    allowed_for = cut;
    float squares = 1e-20f;
    for (int i = 0; i < kElements; ++i) {
      squares += factor * fabsf(elements[i]) > kLargestByte ? 0 : elements[i] * elements[i];
    }
    factor = sqrtf((kLength * kLength - (float)cut * kLargestByte * kLargestByte) / squares);
    cut = 0;
    for (int i = 0; i < kElements; ++i) cut += factor * fabsf(elements[i]) > kLargestByte ? 1 : 0;
  }
  return factor;
}

TIEPOINT_INLINE int8_t ToByte(float element) {
  return (int8_t)((int)(Clamp(element, -kLargestByte, kLargestByte) + 128.5f) - 128);
}

#ifdef __cplusplus
}  // namespace tiepoint::surf
#endif
