#pragma once

#include "multiview/alignment/pose_hypothesis.h"
#include "multiview/tracks.h"

namespace tiepoint {

// A point of the model as one placed image shows it. A keypoint with several orientations gives one
// of these for each.
struct PointAppearance {
  std::uint32_t point;
  Eigen::Vector3d position;
  Observation feature;
};

// Appearances, image after image, with a row of descriptors for each.
struct DescribedPoints {
  std::vector<PointAppearance> appearances = {};
  Descriptors descriptors = {};
};

struct ProjectionMatches {
  // No two of these share a keypoint or a point. Here `point` is an index into the appearances.
  std::vector<PointMatch> matches = {};
  // This many matches are expected if the pose is wrong.
  double expected_by_chance = 0;
};

// Finds the keypoints of one image that show given points, near where a pose projects those.
class ProjectionSearch {
 public:
  // The descriptors are those of the scene's image `image`, and of the same type as the points'.
  // The scene and the points must outlive the search.
  ProjectionSearch(const Scene& scene, std::uint32_t image, Descriptors descriptors,
                   const DescribedPoints& points);

  // `radius` is in pixels of the working image.
  ProjectionMatches Find(const Camera& camera, const CameraPose& pose, double radius);

  // Does the same, but drops the matches with any placed image that has no more than chance would
  // give it. Those would make a link between two images that have nothing in common.
  std::vector<PointMatch> FindBeyondChance(const Camera& camera, const CameraPose& pose,
                                           double radius);

  // Returns the match of an appearance with a feature of the image.
  PointMatch MatchOf(std::uint32_t appearance, std::uint32_t feature) const;

 private:
  // The nearest to an appearance of the first `compared` descriptors of the sample.
  struct NearestInSample {
    std::uint32_t compared = 0;
    int distance = std::numeric_limits<int>::max();
  };

  struct FeatureAt {
    float y;
    float x;
    std::uint32_t feature;
  };

  struct Candidate {
    int distance = 0;
    std::uint32_t appearance = 0;
    std::uint32_t feature = 0;

    auto operator<=>(const Candidate&) const = default;
  };

  // Adds the appearance's match, if it has one, and returns the probability of that by chance.
  double AddCandidate(std::uint32_t appearance, const Lens& lens, const CameraPose& pose,
                      double radius, std::vector<Candidate>& candidates);

  // Keeps the nearest candidates, one at most for each point and each keypoint.
  std::vector<PointMatch> DistinctMatchesOf(std::vector<Candidate> candidates) const;

  std::vector<std::uint32_t> FeaturesNear(const Lens& lens, const Eigen::Vector2d& pixel,
                                          double radius_px) const;
  int DistanceBetween(std::uint32_t appearance, std::uint32_t feature) const;

  // Tells whether no descriptor of the sample is nearer to the appearance than `distance`.
  bool BeatsSample(std::uint32_t appearance, int distance);

  std::uint32_t number_;
  const SceneImage& image_;
  Descriptors descriptors_;
  const DescribedPoints& points_;
  // These are the features whose positions are finite, from the top of the image down.
  std::vector<FeatureAt> features_by_y_;
  std::uint32_t sample_size_;
  std::vector<NearestInSample> nearest_in_sample_;
};

// Returns a bound on the probability that chance gives at least so many matches.
double ProbabilityOfChanceMatches(std::size_t matches, double expected);

}  // namespace tiepoint
