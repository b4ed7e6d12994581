#include "store/published_tracks.h"

#include <algorithm>
#include <bitset>

#include "base/allowance.h"
#include "multiview/tracks.h"
#include "store/image_numbering.h"
#include "store/pair_inputs.h"

namespace tiepoint {
namespace {

// Reads the published inliers, with the images numbered as in `images`.
MatchGraph ReadPublishedMatchGraph(const ReadModel& database, std::span<const ImageId> images) {
  const Catalog& catalog = database.catalog();
  const ImageNumbering numbering(images);
  const auto inliers_between = [&](ImageId from, ImageId to) {
    return database.PublishedGeometryOf(from, to).inliers;
  };
  std::vector<MatchedPair> pairs;
  std::vector<std::vector<FeatureSummary>> features(images.size());
  for (const auto& [pair, record] : catalog.pairs) {
    if (record.PublishedInlierCount() == 0) continue;
    // A selection gets too high a count of unguided inliers, but has next to no clashes to settle.
    const MatchedPair& added =
        pairs.emplace_back(numbering.ToMatchedPair(pair, record, inliers_between));
    for (const std::uint32_t index : {added.first, added.second}) {
      if (!features[index].empty()) continue;
      const ViewInputs view = ViewInputsOf(catalog, images[index]);
      features[index] =
          SummarizeKeypoints(database.KeypointsOf(view.image), *view.camera, view.pixel_size);
    }
  }
  return {std::move(features), std::move(pairs)};
}

Tracks BuildTracksOnAllCores(const MatchGraph& graph) {
  return BuildTracks(graph, ThreadsForTracks(graph.CountInliers(), AvailableCores()));
}

}  // namespace

TrackObservations ReadTrackObservations(const ReadModel& database,
                                        std::span<const ImageId> images) {
  const Tracks tracks = BuildTracksOnAllCores(ReadPublishedMatchGraph(database, images));
  TrackObservations all;
  std::vector<std::vector<std::uint32_t>> rows_by_image(images.size());
  for (TrackId track = 0; track < tracks.size(); ++track) {
    for (const auto [image, index] : tracks[track]) {
      rows_by_image[image].push_back(all.track.size());
      all.track.push_back(track);
      all.image.push_back(image);
      all.feature.push_back(index);
    }
  }
  all.xy.resize(all.track.size());
  for (std::size_t image = 0; image < images.size(); ++image) {
    if (rows_by_image[image].empty()) continue;
    const std::vector<Keypoint> keypoints = database.KeypointsOf(images[image]);
    for (const std::uint32_t row : rows_by_image[image])
      all.xy[row] = {keypoints[all.feature[row]].x, keypoints[all.feature[row]].y};
  }
  return all;
}

TrackStatistics MeasureTracks(const ReadModel& database) {
  const std::vector<ImageId> images = database.catalog().ImagesByName();
  const MatchGraph graph = ReadPublishedMatchGraph(database, images);
  const Tracks tracks = BuildTracksOnAllCores(graph);
  TrackStatistics statistics{.tracks = tracks.size(),
                             .observations = tracks.observations.size(),
                             .tracks_by_length = {},
                             .images = {}};
  for (TrackId track = 0; track < tracks.size(); ++track)
    ++statistics.tracks_by_length[tracks[track].size()];
  for (std::size_t image = 0; image < images.size(); ++image) {
    if (database.catalog().images.at(images[image]).left_out) continue;
    ImageTrackStatistics& of_image = statistics.images[images[image]];
    std::bitset<kGridCellsPerImage> cells;
    double length_sum = 0;
    const std::span<const FeatureSummary> features = graph.FeaturesOf(image);
    for (std::uint32_t index = 0; index < features.size(); ++index) {
      const TrackId track = tracks.track_of_feature[graph.IdOf(image, index)];
      if (track == kNoTrack || features[index].repeats_position) continue;
      ++of_image.observations;
      length_sum += tracks[track].size();
      cells.set(features[index].cell);
    }
    of_image.mean_track_length = length_sum / std::max<std::size_t>(of_image.observations, 1);
    of_image.coverage = static_cast<double>(cells.count()) / kGridCellsPerImage;
  }
  return statistics;
}

}  // namespace tiepoint
