#include "multiview/random_match_graph.h"

#include <algorithm>
#include <map>
#include <random>
#include <set>

namespace tiepoint::test {
namespace {

// An image's features, and the index of the first for each point that it sees.
struct ImageOfPoints {
  std::vector<FeatureSummary> features;
  std::map<int, std::uint32_t> feature_of_point;
};

bool Happens(double chance, std::mt19937& random) {
  return std::bernoulli_distribution(chance)(random);
}

ImageOfPoints SeePoints(const MatchGraphShape& shape, int image, std::mt19937& random) {
  const double seen_share = Happens(0.2, random) ? 0.08 : 0.7;
  ImageOfPoints seen;
  for (int point = image * shape.points_per_step;
       point < (image + shape.overlap) * shape.points_per_step; ++point) {
    if (!Happens(seen_share, random)) continue;
    seen.feature_of_point[point] = seen.features.size();
    FeatureSummary feature{.cell = static_cast<std::uint8_t>(random()),
                           .scale = static_cast<std::uint8_t>(random())};
    seen.features.push_back(feature);
    feature.repeats_position = true;
    if (Happens(shape.repeated_share, random)) seen.features.push_back(feature);
  }
  return seen;
}

Matches MatchPoints(const MatchGraphShape& shape, const ImageOfPoints& first,
                    const ImageOfPoints& second, std::mt19937& random) {
  const auto any_orientation = [&](const ImageOfPoints& image, std::uint32_t index) {
    const bool has_second =
        index + 1 < image.features.size() && image.features[index + 1].repeats_position;
    return has_second && Happens(0.5, random) ? index + 1 : index;
  };
  Matches inliers;
  std::set<std::uint32_t> taken;
  for (const auto& [point, feature] : first.feature_of_point) {
    auto other = second.feature_of_point.find(point);
    if (other == second.feature_of_point.end() || Happens(0.2, random)) continue;
    if (Happens(shape.false_share, random))
      other = std::next(second.feature_of_point.begin(), random() % second.feature_of_point.size());
    if (taken.insert(other->second).second)
      inliers.push_back({any_orientation(first, feature), any_orientation(second, other->second)});
  }
  std::ranges::shuffle(inliers, random);
  return inliers;
}

}  // namespace

MatchGraph RandomMatchGraph(const MatchGraphShape& shape, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<ImageOfPoints> images;
  std::vector<std::vector<FeatureSummary>> features;
  for (int image = 0; image < shape.images; ++image) {
    images.push_back(SeePoints(shape, image, random));
    features.push_back(images.back().features);
  }
  std::vector<MatchedPair> pairs;
  for (std::uint32_t first = 0; first < images.size(); ++first) {
    for (std::uint32_t second = first + 1; second < images.size(); ++second) {
      Matches inliers = MatchPoints(shape, images[first], images[second], random);
      const std::size_t unguided_count = inliers.size() * (2 + random() % 3) / 4;
      if (unguided_count >= 15)
        pairs.push_back({first, second, std::move(inliers), unguided_count});
    }
  }
  return {std::move(features), std::move(pairs)};
}

MatchGraph MatchGraphOf(std::size_t images, std::size_t features, std::vector<MatchedPair> pairs) {
  return {std::vector(images, std::vector<FeatureSummary>(features)), std::move(pairs)};
}

}  // namespace tiepoint::test
