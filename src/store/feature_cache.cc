#include "store/feature_cache.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/feature_types.h"

namespace tiepoint {
namespace {

LruCache<ImageId, const LoadedKeypoints>::WeightedValue WithSizeInBytes(
    std::shared_ptr<const LoadedKeypoints> keypoints) {
  const std::size_t bytes = keypoints->points.size() * sizeof(Keypoint);
  return {std::move(keypoints), bytes};
}

LruCache<ImageId, const Descriptors>::WeightedValue WithSizeInBytes(
    std::shared_ptr<const Descriptors> descriptors) {
  const std::size_t bytes = descriptors->bytes().size();
  return {std::move(descriptors), bytes};
}

// Returns no flags if they were made for other keypoints, as when a photo has since been replaced.
std::span<const std::uint8_t> BackgroundFlagsOf(const LoadedKeypoints& keypoints,
                                                const BackgroundRecord* background) {
  if (background == nullptr || background->keypoints_hash != keypoints.hash ||
      background->is_on_background.size() != keypoints.points.size()) {
    return {};
  }
  return background->is_on_background;
}

}  // namespace

LoadedKeypoints::LoadedKeypoints(const KeypointBlob& blob)
    : points(ToKeypoints(blob)),
      hash(HashOf(blob.values)),
      have_scales(std::ranges::count(points, 0.0f, &Keypoint::scale) == 0) {}

// Only the first read waits for the queued changes, since those may hold the features that it
// wants.
template <class Query>
auto FeatureCache::ReadStoredFeatures(const Query& query) {
  auto result =
      has_waited_for_queued_writes_ ? reader_.ReadAheadOfQueuedWrites(query) : reader_.Read(query);
  has_waited_for_queued_writes_ = true;
  return result;
}

void FeatureCache::Put(ImageId id, std::shared_ptr<const LoadedKeypoints> keypoints,
                       std::shared_ptr<const Descriptors> descriptors) {
  keypoints_.Put(id, WithSizeInBytes(std::move(keypoints)));
  descriptors_.Put(id, WithSizeInBytes(std::move(descriptors)));
}

std::shared_ptr<const LoadedKeypoints> FeatureCache::KeypointsOf(ImageId id) {
  return keypoints_.Get(id, [&] {
    return WithSizeInBytes(std::make_shared<const LoadedKeypoints>(
        ReadStoredFeatures([id](Connection& db) { return ReadKeypoints(db, id); })));
  });
}

std::shared_ptr<const Descriptors> FeatureCache::DescriptorsOf(ImageId id) {
  const ImageRecord& image = catalog_.images.at(id);
  const auto read = [&](Connection& db) {
    auto descriptors = std::make_shared<const Descriptors>(ReadDescriptors(db, id));
    if (std::cmp_not_equal(descriptors->size(), image.feature_count.value_or(0))) {
      db.Fail(
          fmt::format("{} has {} keypoints but {} descriptors of a known type, which matching and "
                      "--guided need",
                      image.name, image.feature_count.value_or(0), descriptors->size()));
    }
    return descriptors;
  };
  return descriptors_.Get(id, [&] { return WithSizeInBytes(ReadStoredFeatures(read)); });
}

std::shared_ptr<const View> FeatureCache::ViewOf(const ViewInputs& inputs) {
  const std::shared_ptr<const LoadedKeypoints> keypoints = KeypointsOf(inputs.image);
  const View view{.camera = inputs.camera,
                  .keypoints = keypoints->points,
                  .pixel_size = inputs.pixel_size,
                  .has_keypoint_scales_and_angles =
                      inputs.extracted_keypoints_hash == keypoints->hash && keypoints->have_scales,
                  .focal_trusted = inputs.focal_trusted,
                  .intrinsics_given = inputs.intrinsics_given,
                  .is_on_background = BackgroundFlagsOf(*keypoints, inputs.background)};
  const auto held =
      std::make_shared<std::pair<View, std::shared_ptr<const LoadedKeypoints>>>(view, keypoints);
  return {held, &held->first};
}

}  // namespace tiepoint
