#include "multiview/alignment/scene_tracks.h"

#include <cmath>

#include "base/inline.h"
#include "base/openmp_for.h"
#include "multiview/tie_points.h"

namespace tiepoint {
namespace {

constexpr std::size_t kMaxLengthOfAdjustedTrack = 64;
// A keypoint of this scale, in pixels of the working image, has twice the variance of the smallest.
constexpr double kScaleOfDoubledVariance = 4;

std::vector<std::vector<FeatureSummary>> SummarizeImages(const Scene& scene, int threads) {
  std::vector<std::vector<FeatureSummary>> features(scene.images.size());
  OpenMpParallelFor(features.size(), threads, [&](std::size_t i) {
    const View view = scene.ViewOf(i);
    features[i] = SummarizeKeypoints(view.keypoints, *view.camera, view.pixel_size);
  });
  return features;
}

}  // namespace

float WeightOfKeypoint(double scale, double pixel_size) {
  const double sigma = pixel_size * std::sqrt(1 + std::pow(scale / kScaleOfDoubledVariance, 2));
  return static_cast<float>(1 / sigma);
}

SceneTracks::SceneTracks(const Scene& scene, std::vector<MatchedPair> pairs, int threads)
    : scene_(scene),
      graph_(SummarizeImages(scene, threads), std::move(pairs)),
      threads_(ThreadsForTracks(graph_.CountInliers(), threads)),
      tracks_(BuildTracks(graph_, threads_)) {}

MeasuredTracks SceneTracks::MeasureAll() const {
  MeasuredTracks all = Measure(std::vector<std::uint8_t>(tracks_.size(), 1), scene_.images.size());
  for (Measurement& measurement : all.measurements)
    measurement.weight = static_cast<float>(1 / scene_.images[measurement.image].pixel_size);
  return all;
}

MeasuredTracks SceneTracks::MeasureBest(int measurements_per_image) const {
  return Measure(SelectTiePoints(graph_, tracks_, measurements_per_image, threads_),
                 kMaxLengthOfAdjustedTrack);
}

MeasuredTracks SceneTracks::Measure(std::span<const std::uint8_t> is_selected,
                                    std::size_t max_length) const {
  // A part has every `stride`th observation of a track, and so spans its whole baseline.
  struct Part {
    std::size_t first_observation;
    std::size_t stride;
  };
  std::vector<Part> parts;
  MeasuredTracks measured;
  for (TrackId track = 0; track < tracks_.size(); ++track) {
    if (is_selected[track] == 0) continue;
    const std::size_t length = tracks_[track].size();
    const std::size_t stride = DivideRoundingUp(length, max_length);
    for (std::size_t offset = 0; offset < stride; ++offset) {
      parts.push_back({tracks_.starts[track] + offset, stride});
      measured.starts.push_back(measured.starts.back() + DivideRoundingUp(length - offset, stride));
    }
  }
  measured.measurements.resize(measured.starts.back());
  OpenMpParallelForInChunks(parts.size(), threads_, [&](std::size_t part) {
    std::size_t source = parts[part].first_observation;
    for (std::uint32_t i = measured.starts[part]; i < measured.starts[part + 1]; ++i) {
      const auto [image, index] = tracks_.observations[source];
      const Keypoint& keypoint = scene_.images[image].keypoints[index];
      const double scale = graph_.FeaturesOf(image)[index].scale / kFeatureScaleStepsPerPixel;
      measured.measurements[i] = {image, index, keypoint.x, keypoint.y,
                                  WeightOfKeypoint(scale, scene_.images[image].pixel_size)};
      source += parts[part].stride;
    }
  });
  return measured;
}

}  // namespace tiepoint
