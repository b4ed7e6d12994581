#include "export/source.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/allowance.h"
#include "base/fail.h"
#include "base/feature_types.h"
#include "store/published_tracks.h"

namespace tiepoint::exports {

ExportSource::ExportSource(const ExportRequest& its_request, const ReadModel& database,
                           Progress& progress)
    : request(its_request),
      threads(request.threads > 0 ? request.threads : AvailableCores()),
      photos(database.PhotoFolder(request.photos)),
      is_root_sift(database.StoredOptions()["normalization"] != "l2"),
      progress_(progress),
      database_(database) {
  const Catalog& catalog = database.catalog();
  std::map<ImageId, std::size_t> index_by_id;
  std::set<ImageId> placed;
  if (request.model) {
    for (const PlacedImage& one : request.model->model.pieces.front().images)
      placed.insert(one.image);
  }
  for (const ImageId id : catalog.ImagesWithFeatures()) {
    if (request.model && !placed.contains(id)) continue;
    const ImageRecord& record = catalog.images.at(id);
    index_by_id.emplace(id, images.size());
    cameras.emplace(record.camera, catalog.CameraOf(id));
    images.push_back({.id = id,
                      .name = record.name,
                      .photo = record.name,
                      .camera = record.camera,
                      .feature_count = static_cast<std::size_t>(record.feature_count.value_or(0)),
                      .gps = database.GpsOf(id),
                      .feature_type = record.feature_type.value_or(FeatureType::kSift)});
  }
  if (images.empty()) database.Fail("it holds no features to export");

  for (const auto& [pair, record] : catalog.pairs) {
    if (!index_by_id.contains(pair.first) || !index_by_id.contains(pair.second)) continue;
    const auto [low, high] = std::minmax(index_by_id[pair.first], index_by_id[pair.second]);
    if (record.PublishedInlierCount() > 0) pairs.push_back({low, high});
    if (record.IsUnfinished()) ++unfinished_pair_count;
  }
  std::ranges::sort(pairs);
}

bool ExportSource::HasIntrinsicsBeyondExif(CameraId id) const {
  const CameraRecord& record = database_.catalog().cameras.at(id);
  const Camera& camera = record.camera;
  return record.focal_source == FocalSource::kUser ||
         record.focal_source == FocalSource::kMatches ||
         camera.model != CameraModel::kSimpleRadial || camera.params.back() != 0;
}

Features ExportSource::FeaturesOf(const ExportedImage& image) {
  Features features = database_.FeaturesOf(image.id);
  if (features.descriptors.empty() && !features.keypoints.empty()) {
    features.descriptors = std::vector<SiftDescriptor>(features.keypoints.size());
    if (!std::exchange(warned_of_missing_descriptors_, true)) {
      progress_.Warning(
          fmt::format("{} and others without descriptors get zeros, which serve for mapping but "
                      "not for matching",
                      image.name));
    }
  }
  if (features.descriptors.size() != features.keypoints.size()) {
    database_.Fail(fmt::format("{} has {} keypoints but {} descriptors", image.name,
                               features.keypoints.size(), features.descriptors.size()));
  }
  // Other tools weigh errors by the scale, or divide by it.
  for (Keypoint& point : features.keypoints) point.scale = point.scale > 0 ? point.scale : 1;
  progress_.Step();
  return features;
}

Matches ExportSource::InliersOf(ExportedPair pair) const {
  return database_.PublishedGeometryOf(images[pair.first].id, images[pair.second].id).inliers;
}

TrackObservations ExportSource::ReadTracks() const {
  return ReadTrackObservations(database_, database_.catalog().ImagesWithFeatures());
}

}  // namespace tiepoint::exports
