#include "export/source.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/allowance.h"
#include "base/fail.h"
#include "base/feature_types.h"
#include "multiview/alignment/model_piece.h"
#include "store/published_tracks.h"

namespace tiepoint::exports {
namespace {

// A pair this strong gives a right pose points, unless its images are of one spot.
constexpr std::size_t kMinInliersThatShouldGivePoints = 100;

// Leaves out the images whose known poses give almost no points in spite of a strong pair. A photo
// of a bare wall has neither, and its pose is then worth the most.
std::set<ImageId> ImagesWithSoundPoses(const ModelPiece& piece, const Catalog& catalog,
                                       Progress& progress) {
  std::set<ImageId> sound;
  for (const PlacedImage& one : piece.images) sound.insert(one.image);
  const std::vector<std::uint32_t> listed = UnconfirmedImagesOf(piece);
  const std::set<ImageId> unconfirmed(listed.begin(), listed.end());
  std::set<ImageId> refuted;
  for (const auto& [pair, record] : catalog.pairs) {
    if (!record.IsAccepted() || record.UnguidedInlierCount() < kMinInliersThatShouldGivePoints ||
        !sound.contains(pair.first) || !sound.contains(pair.second))
      continue;
    for (const ImageId id : {pair.first, pair.second}) {
      if (unconfirmed.contains(id)) refuted.insert(id);
    }
  }
  if (refuted.empty()) return sound;
  progress.Warning(
      fmt::format("{} photo(s) are not exported, because their matches do not bear out their known "
                  "poses, such as {}; "
                  "`align --refine-poses` may mend those",
                  refuted.size(), catalog.images.at(*refuted.begin()).name));
  std::erase_if(sound, [&](ImageId id) { return refuted.contains(id); });
  return sound;
}

}  // namespace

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
  const std::set<ImageId> placed =
      request.model ? ImagesWithSoundPoses(request.model->model.pieces.front(), catalog, progress)
                    : std::set<ImageId>();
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
