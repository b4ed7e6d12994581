#include "report/contents.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "base/disjoint_sets.h"
#include "base/floor_within.h"
#include "base/median.h"
#include "tiepoint/error.h"

namespace tiepoint::report {
namespace {

void AddQuantisedKeypoints(const std::vector<Keypoint>& keypoints, const Camera& camera,
                           ReportImage& image) {
  const auto step = [](float at, int size) {
    return static_cast<std::uint16_t>(FloorWithin(at * kKeypointQuantisationStepsPerSide / size,
                                                  kKeypointQuantisationStepsPerSide - 1));
  };
  std::vector<double> scales;
  image.keypoints.reserve(keypoints.size());
  for (const Keypoint& point : keypoints) {
    image.keypoints.push_back({step(point.x, camera.width), step(point.y, camera.height)});
    if (point.scale > 0) scales.push_back(point.scale);
  }
  image.finest_decile_keypoint_scale = QuantileOrZero(std::move(scales), 0.1) / image.pixel_size();
}

}  // namespace

ReportContents::ReportContents(const ReadModel& database, const std::stop_token& stop)
    : tracks(MeasureTracks(database)),
      cameras(database.catalog().cameras),
      options(database.StoredOptions()),
      skipped(database.SkippedFiles()),
      stage_seconds(database.StageSeconds()) {
  for (auto& [name, value] : options) {
    if (IsPathOption(name)) value = std::filesystem::path(value).filename();
  }
  const Catalog& catalog = database.catalog();
  std::unordered_map<ImageId, std::size_t> index_by_id;
  for (const ImageId id : catalog.ImagesByName()) {
    if (stop.stop_requested()) throw Interrupted();
    const ImageRecord& record = catalog.images.at(id);
    if (record.left_out) continue;
    const Camera& camera = catalog.CameraOf(id);
    if (std::min(camera.width, camera.height) <= 0)
      database.Fail(fmt::format("the camera of {} is damaged", record.name));
    index_by_id.emplace(id, images.size());
    images.push_back({.id = id, .record = record, .gps = database.GpsOf(id)});
    images.back().has_still_background = catalog.backgrounds.contains(id);
    AddQuantisedKeypoints(database.KeypointsOf(id), camera, images.back());
  }
  std::map<ImagePair, PairKind> kinds = database.PublishedKinds();
  for (const auto& [pair, record] : catalog.pairs)
    pairs.push_back({index_by_id.at(pair.first), index_by_id.at(pair.second), record, kinds[pair]});
  IndexPairsByImage();
}

void ReportContents::IndexPairsByImage() {
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    const std::size_t verified = pairs[i].inliers() > 0 ? 1 : 0;
    pairs_verified += verified;
    for (const std::size_t image : {pairs[i].first, pairs[i].second}) {
      images[image].pairs.push_back(i);
      images[image].verified_pair_count += verified;
    }
  }
  for (ReportImage& image : images) {
    std::ranges::stable_sort(image.pairs, std::greater(), [&](std::size_t i) {
      return std::pair(pairs[i].inliers(), pairs[i].matches());
    });
  }
}

bool ReportContents::HasFinishedMatching() const {
  return !pairs.empty() && std::ranges::none_of(pairs, &ReportPair::IsUnfinished);
}

std::vector<std::vector<std::size_t>> ReportContents::ConnectedComponents() const {
  DisjointSets sets(images.size());
  for (const ReportPair& pair : pairs) {
    if (pair.inliers() > 0) sets.Join(pair.first, pair.second);
  }
  return sets.Sets();
}

}  // namespace tiepoint::report
