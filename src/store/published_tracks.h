#pragma once

// The tracks of a database's published inliers, for `info`, the report, the exports and the
// libraries. They are built when they are asked for, so they suit any database, whoever wrote it.

#include "store/read_model.h"
#include "tiepoint/tracks.h"

namespace tiepoint {

// Returns all observations. Their images are indices into `images`, which must include every image
// of a published pair, and be in natural name order.
TrackObservations ReadTrackObservations(const ReadModel& database, std::span<const ImageId> images);

// What one image has of the tracks.
struct ImageTrackStatistics {
  std::size_t observations = 0;
  // This is the mean length of the tracks that the image is in, or 0 if there are none.
  double mean_track_length = 0;
  // This is the share of the image's 16 by 16 cells that hold an observation.
  double coverage = 0;
};

struct TrackStatistics {
  double MeanLength() const { return tracks > 0 ? static_cast<double>(observations) / tracks : 0; }

  std::size_t tracks = 0;
  std::size_t observations = 0;
  std::map<std::size_t, std::size_t> tracks_by_length;
  // This has every image that is not left out.
  std::map<ImageId, ImageTrackStatistics> images;
};

TrackStatistics MeasureTracks(const ReadModel& database);

}  // namespace tiepoint
