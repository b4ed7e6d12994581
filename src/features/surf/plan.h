#pragma once

// What the three back ends' hosts share.

#include <array>
#include <span>

#include "base/feature_types.h"
#include "features/extractor.h"
#include "features/grey.h"
#include "features/surf/describe_math.h"

namespace tiepoint::surf {

static_assert(kElements == kSurfSize && kLength == kSurfNorm &&
              sizeof(SurfDescriptor) == kElements + 1);

constexpr int kMostOctaves = InfoOf(FeatureType::kSurf).most_octaves;

// With the most octaves and intervals that the options allow.
constexpr std::int64_t kLargestLobe = 509;
static_assert(2 * kLargestLobe * (2 * kLargestLobe - 1) * kWhite <= INT32_MAX);

// The columns or rows of samples that keep a margin within an image's side. The ends are included.
struct Samples {
  TIEPOINT_INLINE Samples(int side, const Octave& octave, int margin)
      : first(DivideRoundingUp(margin, octave.step)),
        last(Max(side - 1 - margin, 0) / octave.step) {}

  TIEPOINT_INLINE bool Has(int sample) const { return sample >= first && sample <= last; }

  int first;
  int last;
};

struct Plan {
  Plan(const FeatureOptions& options, int width, int height);

  std::span<const Octave> Octaves() const { return std::span(octaves).first(octave_count); }
  std::size_t IntegralSize() const {
    return std::size_t{1} * integral.pitch * (integral.height + 1);
  }
  std::size_t Pixels() const { return std::size_t{1} * integral.width * integral.height; }

  const Octave& Finer(const Octave& octave) const { return octaves[Max(octave.index - 1, 0)]; }

  std::size_t Responses(int octave) const {
    return std::size_t{1} * octaves[octave].columns * octaves[octave].rows * octaves[octave].layers;
  }

  // Room enough for any photo; a synthetic pattern can still make the lists grow.
  std::size_t ExpectedPeaks() const { return 4096 + Responses(0) / 256; }

  TIEPOINT_INLINE Keypoint ToKeypoint(const Peak& peak, float angle) const {
    return {peak.x * working.shrink_x, peak.y * working.shrink_y, peak.scale * working.shrink_x,
            angle};
  }

  WorkingSize working;
  Integral integral;  // Its back end supplies the memory.
  std::array<Octave, kMostOctaves> octaves{};
  int octave_count = 0;  // Those in which the image is large enough for a peak.
};

TIEPOINT_INLINE std::uint16_t ToWholeGrey(float grey) { return Rounded(kWhite * grey); }

// Leaves the highest that the mask allows, up to the cap and in order.
void SelectPeaks(const Plan& plan, const Framing& framing, int cap, std::vector<Peak>& peaks);

// One row of the working image, from 0 to kWhite.
void ReadGreys(const ImageView& image, const WorkingSize& working, int row, InstructionSet set,
               std::uint16_t* greys);

}  // namespace tiepoint::surf
