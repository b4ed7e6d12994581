#pragma once

#include "multiview/alignment/reconstruction.h"

namespace tiepoint {

// Returns how many of each placed image's tracks ought to give it a point. Those of a distant
// background, or of one station alone, neither confirm a pose nor refute it.
std::vector<std::size_t> CountTracksWithParallax(const Reconstruction& reconstruction,
                                                 const MeasuredTracks& tracks, int threads);

// Takes the place from each image whose pose the points do not bear out or do not determine, unless
// that pose is held. The reconstruction's points must be those of `tracks`, and so they remain.
void RemoveUnsupportedImages(Reconstruction& reconstruction, const MeasuredTracks& tracks,
                             int threads);

// Returns how many more constraints a reconstruction's poses satisfy than the points of `tracks`
// have unknowns. A measurement counts the less the larger its error is, as in MSAC. Distant points
// count too: otherwise a wrong pose, which gives them a false parallax, would seem to explain more.
double MeasureSupport(const Reconstruction& reconstruction, const MeasuredTracks& tracks,
                      int threads);

}  // namespace tiepoint
