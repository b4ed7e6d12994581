#include "pipeline/localize/loaded_model.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "base/feature_types.h"
#include "base/openmp_for.h"
#include "base/orientations.h"
#include "pipeline/model/align_inputs.h"
#include "pipeline/options/stored_options.h"

namespace tiepoint {
namespace {

constexpr std::uint32_t kShowsNoPoint = UINT32_MAX;

// A point's observation is a keypoint's first feature, but each of its orientations may match.
void KeepFeaturesThatShowPoints(const Features& features,
                                std::vector<std::uint32_t> point_of_feature,
                                ReferenceImage& image) {
  const std::vector<Keypoint>& keypoints = features.keypoints;
  std::vector<std::uint8_t> bytes;
  for (std::size_t i = 0; i < keypoints.size(); ++i) {
    if (IsFurtherOrientation(keypoints, i) && point_of_feature[i] == kShowsNoPoint)
      point_of_feature[i] = point_of_feature[i - 1];
    if (point_of_feature[i] == kShowsNoPoint) continue;
    image.point_of_descriptor.push_back(point_of_feature[i]);
    const std::span<const std::uint8_t> row = features.descriptors.row(i);
    bytes.insert(bytes.end(), row.begin(), row.end());
  }
  image.descriptors = Descriptors(features.descriptors.type(), image.point_of_descriptor.size());
  std::ranges::copy(bytes, image.descriptors.bytes().begin());
}

}  // namespace

LoadedModel::LoadedModel(const ReadModel& database, int threads, const std::stop_token& stop)
    : threads_(threads) {
  ModelWithContext current = ReadCurrentModel(database, threads);
  const ModelContext& context = current.context;
  ModelPiece& piece = current.model.pieces.front();
  const PipelineSettings settings =
      ParseSettings(CheckedStoredOptions(database.StoredOptions(), database.name()));
  if (settings.extraction.features == FeatureType::kLearned) {
    database.Fail(
        "its features are learned, and localisation takes only SIFT and SURF; add the photos with "
        "the same extractor, and align again");
  }
  feature_options_ = settings.extraction;
  match_options_ = settings.match;
  const std::map<CameraId, Camera> cameras = context.RefinedCamerasOf(piece);
  std::unordered_map<std::uint32_t, std::uint32_t> numbers;
  std::vector<std::vector<std::uint32_t>> point_of_feature;
  for (const auto& [id, pose] : piece.images) {
    const ImageRecord& record = database.catalog().images.at(id);
    if (record.feature_type != feature_options_.features) {
      database.Fail(fmt::format("{} has no {} descriptors that a new photo could be matched with",
                                record.name, Name(feature_options_.features)));
    }
    numbers.emplace(id, images_.size());
    images_.push_back(
        {cameras.at(context.images.at(id).camera), record.origin.value_or(ImageOrigin())});
    point_of_feature.emplace_back(context.images.at(id).keypoints.size(), kShowsNoPoint);
  }
  points_ = std::move(piece.points);
  for (std::uint32_t point = 0; point < points_.size(); ++point) {
    for (std::uint32_t i = points_.starts[point]; i < points_.starts[point + 1]; ++i) {
      PointObservation& observation = points_.observations[i];
      observation.image = numbers.at(observation.image);
      point_of_feature[observation.image][observation.feature] = point;
    }
  }
  OpenMpParallelFor(images_.size(), threads, [&](std::size_t i) {
    if (stop.stop_requested()) throw Interrupted();
    KeepFeaturesThatShowPoints(database.FeaturesOf(piece.images[i].image),
                               std::move(point_of_feature[i]), images_[i]);
  });
  IndexByAppearance(stop);
}

void LoadedModel::IndexByAppearance(const std::stop_token& stop) {
  const std::size_t count = std::min(images_.size(), kMaxCodebookTrainingImages);
  std::vector<CodebookDescriptor> samples;
  for (std::size_t i = 0; i < count; ++i) {
    std::ranges::copy(
        DescriptorsOfStrongestFeatures(images_[i * images_.size() / count].descriptors,
                                       kCodebookTrainingDescriptors / count),
        std::back_inserter(samples));
  }
  encoder_ = std::make_unique<SignatureEncoder>(TrainCodebook(std::move(samples), threads_));
  signatures_.resize(images_.size() + 1);
  OpenMpParallelFor(images_.size(), threads_, [&](std::size_t i) {
    if (stop.stop_requested()) throw Interrupted();
    signatures_[i] = encoder_->Encode(images_[i].descriptors, HashOf(i));
  });
}

std::vector<std::size_t> LoadedModel::MostSimilarImages(const Descriptors& descriptors,
                                                        std::size_t count) {
  signatures_.back() = encoder_->Encode(descriptors, HashOf(images_.size()));
  SimilarImageQuery query(signatures_.size(), static_cast<int>(count));
  query.queries = {images_.size()};
  const SimilarImageRanking ranking = FindSimilarImages(signatures_, query, {}).front();
  std::vector<std::size_t> similar(ranking.size());
  std::ranges::transform(ranking, similar.begin(), &SimilarImage::image);
  return similar;
}

std::vector<std::size_t> LoadedModel::ImagesThatShow(std::span<const std::uint32_t> points) const {
  std::vector<std::size_t> counts(images_.size());
  std::vector<std::size_t> showing;
  for (const std::uint32_t point : points) {
    for (const PointObservation& observation : points_.ObservationsOf(point)) {
      if (counts[observation.image]++ == 0) showing.push_back(observation.image);
    }
  }
  std::ranges::stable_sort(showing, std::greater(),
                           [&](std::size_t image) { return counts[image]; });
  return showing;
}

}  // namespace tiepoint
