#include "features/surf/plan.h"

#include "features/ranking.h"

namespace tiepoint::surf {

Plan::Plan(const FeatureOptions& options, int width, int height)
    : working(WorkingSizeOf(options, width, height)),
      // An odd number of cache lines, or the rows under a filter would share a few cache sets.
      integral{nullptr, working.width, working.height,
               (DivideRoundingUp(working.width + 1, 16) | 1) * 16} {
  for (; octave_count < options.octaves; ++octave_count) {
    const int step = options.sampling_step << octave_count;
    const Octave octave{octave_count, step, DivideRoundingUp(working.width, step),
                        DivideRoundingUp(working.height, step), options.intervals};
    const Samples searched(Min(working.width, working.height), octave, SearchMargin(octave, 1));
    if (searched.first > searched.last) break;
    octaves.at(octave_count) = octave;
  }
}

void SelectPeaks(const Plan& plan, const Framing& framing, int cap, std::vector<Peak>& peaks) {
  std::erase_if(peaks, [&](const Peak& peak) { return !framing.Allows(plan.ToKeypoint(peak, 0)); });
  KeepHighestRanked(peaks, cap);
}

void ReadGreys(const ImageView& image, const WorkingSize& working, int row, InstructionSet set,
               std::uint16_t* greys) {
  Vectorized(set, [&] {
    ForEachGreyOfRow(image, working, row, [=](int x, float grey) { greys[x] = ToWholeGrey(grey); });
  });
}

}  // namespace tiepoint::surf
