// Take the baseline as the polar axis. Two rays meet in front of both cameras if they have one
// azimuth, and the second has the larger polar angle. They also meet, at infinity, if they are
// parallel.

#include "multiview/pose_misfit.h"

#include <algorithm>
#include <cmath>

#include "base/even_sample.h"
#include "base/median.h"
#include "geometry/cameras/lens.h"
#include "geometry/solvers/angles.h"

namespace tiepoint {
namespace {

constexpr std::size_t kSampledBearingsPerPair = 15;

double AngleUntilRaysMeet(const Eigen::Vector3d& a, const Eigen::Vector3d& b,
                          const Eigen::Vector3d& baseline) {
  const double until_parallel = AngleBetweenDirections(a, b);
  if (!(baseline.dot(b) < baseline.dot(a))) return until_parallel;
  const Eigen::Vector3d normal_of_a = baseline.cross(a);
  const Eigen::Vector3d normal_of_b = baseline.cross(b);
  const double longer = std::max(normal_of_a.norm(), normal_of_b.norm());
  // On opposite sides of the baseline, the nearer ray has to turn right onto it.
  const double sine = normal_of_a.dot(normal_of_b) > 0
                          ? normal_of_a.cross(normal_of_b).norm() / longer
                          : std::min(normal_of_a.norm(), normal_of_b.norm());
  return std::min(until_parallel, std::asin(std::min(1.0, sine)));
}

}  // namespace

std::vector<BearingPair> SampleBearings(const View& first, const View& second,
                                        std::span<const Match> inliers) {
  const Lens first_lens(*first.camera);
  const Lens second_lens(*second.camera);
  std::vector<BearingPair> bearings;
  for (const Match match : EvenSample(inliers, kSampledBearingsPerPair)) {
    const Keypoint& from = first.keypoints[match.first];
    const Keypoint& to = second.keypoints[match.second];
    const BearingPair pair{first_lens.Unproject({from.x, from.y}).ray,
                           second_lens.Unproject({to.x, to.y}).ray};
    if (pair.first.allFinite() && pair.second.allFinite()) bearings.push_back(pair);
  }
  return bearings;
}

double MisfitOfPoses(const CameraPose& first, const CameraPose& second,
                     std::span<const BearingPair> bearings, double focal_scale) {
  const auto in_world = [&](const CameraPose& pose, const Eigen::Vector3d& ray) -> Eigen::Vector3d {
    return pose.rotation.transpose() *
           Eigen::Vector3d(ray.x(), ray.y(), focal_scale * ray.z()).normalized();
  };
  const Eigen::Vector3d baseline = (second.centre - first.centre).normalized();
  std::vector<double> angles;
  angles.reserve(bearings.size());
  for (const BearingPair& pair : bearings) {
    angles.push_back(
        AngleUntilRaysMeet(in_world(first, pair.first), in_world(second, pair.second), baseline));
  }
  return MedianOrZero(std::move(angles));
}

}  // namespace tiepoint
