// A point's candidates are the n features near its projection. The one with the nearest descriptor
// is a match if it is also nearer than all of a sample of s features from the whole image. If the
// image does not show the point there, any of the n + s is as likely to be the nearest, so a match
// arises by chance with the probability n / (n + s). That holds for any kind of descriptor, and
// needs no threshold on distances.
//
// The number of chance matches is thus nearly Poisson, with the sum m of those probabilities as its
// mean. Chernoff's bound on the probability of k > m or more is exp(k - m - k log(k / m)).

#include "multiview/alignment/projection_search.h"

#include <algorithm>
#include <unordered_set>

#include "base/orientations.h"
#include "multiview/alignment/scene_tracks.h"

namespace tiepoint {
namespace {

constexpr std::size_t kDescriptorsInChanceSample = 256;
constexpr int kIncomparableDescriptors = std::numeric_limits<int>::max();
constexpr double kMaxProbabilityOfChanceSource = 1e-3;

template <class Element>
int SquaredDistanceOfRows(const std::uint8_t* a, const std::uint8_t* b, int width) {
  int sum = 0;
  for (int i = 0; i < width; ++i) {
    const auto difference =
        static_cast<std::int16_t>(static_cast<Element>(a[i]) - static_cast<Element>(b[i]));
    sum += difference * difference;
  }
  return sum;
}

}  // namespace

ProjectionSearch::ProjectionSearch(const Scene& scene, std::uint32_t image, Descriptors descriptors,
                                   const DescribedPoints& points)
    : number_(image),
      image_(scene.images[image]),
      descriptors_(std::move(descriptors)),
      points_(points),
      sample_size_(std::min(descriptors_.size(), kDescriptorsInChanceSample)),
      nearest_in_sample_(points.appearances.size()) {
  for (std::uint32_t i = 0; i < descriptors_.size(); ++i) {
    const Keypoint& keypoint = image_.keypoints[i];
    if (std::isfinite(keypoint.y)) features_by_y_.push_back({keypoint.y, keypoint.x, i});
  }
  std::ranges::stable_sort(features_by_y_, {}, &FeatureAt::y);
}

ProjectionMatches ProjectionSearch::Find(const Camera& camera, const CameraPose& pose,
                                         double radius) {
  const Lens lens(camera);
  ProjectionMatches found;
  std::vector<Candidate> candidates;
  for (std::uint32_t i = 0; i < points_.appearances.size(); ++i)
    found.expected_by_chance += AddCandidate(i, lens, pose, radius, candidates);
  found.matches = DistinctMatchesOf(std::move(candidates));
  return found;
}

std::vector<PointMatch> ProjectionSearch::FindBeyondChance(const Camera& camera,
                                                           const CameraPose& pose, double radius) {
  const Lens lens(camera);
  const std::vector<PointAppearance>& appearances = points_.appearances;
  std::vector<Candidate> candidates;
  for (std::uint32_t i = 0; i < appearances.size();) {
    const std::uint32_t source = appearances[i].feature.image;
    const std::size_t earlier = candidates.size();
    double expected = 0;
    for (; i < appearances.size() && appearances[i].feature.image == source; ++i)
      expected += AddCandidate(i, lens, pose, radius, candidates);
    if (ProbabilityOfChanceMatches(candidates.size() - earlier, expected) >
        kMaxProbabilityOfChanceSource) {
      candidates.resize(earlier);
    }
  }
  return DistinctMatchesOf(std::move(candidates));
}

double ProjectionSearch::AddCandidate(std::uint32_t appearance, const Lens& lens,
                                      const CameraPose& pose, double radius,
                                      std::vector<Candidate>& candidates) {
  const Eigen::Vector2d pixel =
      lens.Project(pose.InCameraFrame(points_.appearances[appearance].position));
  const std::vector<std::uint32_t> near = FeaturesNear(lens, pixel, radius * image_.pixel_size);
  if (near.empty()) return 0;
  Candidate best{kIncomparableDescriptors, appearance, 0};
  for (const std::uint32_t feature : near)
    best = std::min(best, {DistanceBetween(appearance, feature), appearance, feature});
  // The last test is for a point behind the camera, which has a projection too.
  if (best.distance < kIncomparableDescriptors && BeatsSample(appearance, best.distance) &&
      std::isfinite(WeightedErrorOfMatch(lens, pose, MatchOf(appearance, best.feature), radius))) {
    candidates.push_back(best);
  }
  return static_cast<double>(near.size()) / (near.size() + sample_size_);
}

std::vector<PointMatch> ProjectionSearch::DistinctMatchesOf(
    std::vector<Candidate> candidates) const {
  std::ranges::sort(candidates);
  std::vector<PointMatch> matches;
  std::unordered_set<std::uint32_t> points;
  std::unordered_set<std::uint32_t> keypoints;
  for (const Candidate& candidate : candidates) {
    const PointMatch match = MatchOf(candidate.appearance, candidate.feature);
    if (!keypoints.contains(match.measurement.feature) &&
        points.insert(points_.appearances[candidate.appearance].point).second) {
      keypoints.insert(match.measurement.feature);
      matches.push_back(match);
    }
  }
  return matches;
}

PointMatch ProjectionSearch::MatchOf(std::uint32_t appearance, std::uint32_t feature) const {
  while (IsFurtherOrientation(image_.keypoints, feature)) --feature;
  const Keypoint& keypoint = image_.keypoints[feature];
  const float weight = WeightOfKeypoint(keypoint.scale / image_.pixel_size, image_.pixel_size);
  return {{points_.appearances[appearance].position,
           {number_, feature, keypoint.x, keypoint.y, weight}},
          appearance};
}

std::vector<std::uint32_t> ProjectionSearch::FeaturesNear(const Lens& lens,
                                                          const Eigen::Vector2d& pixel,
                                                          double radius_px) const {
  std::vector<std::uint32_t> near;
  for (auto next =
           std::ranges::lower_bound(features_by_y_, pixel.y() - radius_px, {}, &FeatureAt::y);
       next != features_by_y_.end() && next->y <= pixel.y() + radius_px; ++next) {
    if (lens.Offset({next->x, next->y}, pixel).squaredNorm() <= radius_px * radius_px)
      near.push_back(next->feature);
  }
  return near;
}

int ProjectionSearch::DistanceBetween(std::uint32_t appearance, std::uint32_t feature) const {
  const DescriptorLayout& layout = descriptors_.layout();
  const std::uint8_t* a = points_.descriptors.row(appearance).data();
  const std::uint8_t* b = descriptors_.row(feature).data();
  if (layout.has_sign && a[layout.width] != b[layout.width]) return kIncomparableDescriptors;
  return layout.element == ElementType::kInt8
             ? SquaredDistanceOfRows<std::int8_t>(a, b, layout.width)
             : SquaredDistanceOfRows<std::uint8_t>(a, b, layout.width);
}

// Most candidates lose to one of the first few descriptors, so the comparisons stop there, and go
// on only if another pose brings a better candidate.
bool ProjectionSearch::BeatsSample(std::uint32_t appearance, int distance) {
  NearestInSample& nearest = nearest_in_sample_[appearance];
  for (; nearest.compared < sample_size_ && distance <= nearest.distance; ++nearest.compared) {
    const std::size_t feature = nearest.compared * descriptors_.size() / sample_size_;
    nearest.distance = std::min(nearest.distance, DistanceBetween(appearance, feature));
  }
  return distance <= nearest.distance;
}

double ProbabilityOfChanceMatches(std::size_t matches, double expected) {
  const auto count = static_cast<double>(matches);
  return count > expected ? std::exp(count - expected - count * std::log(count / expected)) : 1;
}

}  // namespace tiepoint
