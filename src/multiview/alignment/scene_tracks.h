#pragma once

#include "multiview/adjustment/bundle.h"
#include "multiview/alignment/scene.h"
#include "multiview/tracks.h"

namespace tiepoint {

// Returns the inverse of a keypoint's uncertainty in the photo's pixels. `scale` is in pixels of
// the working image, each of which is `pixel_size` pixels of the photo.
float WeightOfKeypoint(double scale, double pixel_size);

// The tracks of some of a scene's pairs. The scene must outlive them.
class SceneTracks {
 public:
  SceneTracks(const Scene& scene, std::vector<MatchedPair> pairs, int threads);

  // Returns all tracks, for the model's points. Large features get no lower weights here, so that
  // the points minimise the plain reprojection error by which other tools judge them.
  MeasuredTracks MeasureAll() const;

  // Returns the best tracks, with about this many measurements in each image, for adjustment. A
  // very long track is dealt out into several, because its cost there grows with the square of its
  // length.
  MeasuredTracks MeasureBest(int measurements_per_image) const;

 private:
  // Returns the tracks that `is_selected` marks, with at most `max_length` measurements each.
  MeasuredTracks Measure(std::span<const std::uint8_t> is_selected, std::size_t max_length) const;

  const Scene& scene_;
  MatchGraph graph_;
  int threads_;
  Tracks tracks_;
};

}  // namespace tiepoint
