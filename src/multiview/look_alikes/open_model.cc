#include "multiview/look_alikes/open_model.h"

#include <algorithm>

#include "base/median.h"
#include "geometry/cameras/lens.h"
#include "geometry/verification/stored_geometry.h"
#include "multiview/alignment/first_poses.h"
#include "multiview/alignment/relative_poses.h"
#include "multiview/expected_rotation.h"

namespace tiepoint {
namespace {

constexpr std::size_t kMatchesThatJudgePair = 96;
// A match's point may miss the other image's ray by this share of its range, since the range is
// only that of a point nearby, and by this share of the path between the two cameras, for drift.
constexpr double kMaxMissPerRange = 0.05;
constexpr double kMaxDriftPerPathLength = 0.1;
// A pair with fewer false strays than this is worth more than it harms.
constexpr double kMaxShareOfFalseStrays = 0.3;
// This is 30 degrees, which is far more than drift, and less than the turn between the sides of a
// building with up to ten.
constexpr double kMaxRotationDriftRadians = 0.52;

struct Ray {
  double DistanceTo(const Eigen::Vector3d& point) const {
    return (point - At(std::max(0.0, direction.dot(point - origin)))).norm();
  }
  Eigen::Vector3d At(double range) const { return origin + range * direction; }

  Eigen::Vector3d origin;
  Eigen::Vector3d direction;
};

Ray RayThrough(const Lens& lens, const CameraPose& pose, const Keypoint& keypoint) {
  return {pose.centre, pose.rotation.transpose() * lens.Unproject({keypoint.x, keypoint.y}).ray};
}

}  // namespace

OpenModel::OpenModel(const MatchGraph& graph, std::span<const PairEvidence> evidence,
                     const Subgraph& subgraph, const SceneLoader& load_scene,
                     const AlignmentRuntime& runtime)
    : graph_(graph),
      evidence_(evidence),
      images_(subgraph.images),
      loaded_(load_scene(images_)),
      ranges_(images_.size()) {
  loaded_.scene.policy.is_rough = true;
  std::vector<ScenePair> numbered;
  numbered.reserve(subgraph.pairs.size());
  for (const std::size_t pair : subgraph.pairs)
    numbered.push_back({SplitMatches(pair, graph.pairs()[pair].unguided_count).first});
  const Bundle bundle = FindFirstPoses(loaded_.scene, numbered, runtime).bundle;
  for (std::size_t i = 0; i < bundle.cameras.size(); ++i)
    loaded_.scene.cameras[i].camera = bundle.cameras[i].camera;
  for (const BundleImage& image : bundle.images) poses_.push_back(image.pose);
  for (std::size_t point = 0; point < bundle.points.size(); ++point) {
    for (const Measurement& seen : bundle.points.tracks[point]) {
      const double range = (bundle.points.positions[point] - poses_[seen.image].centre).norm();
      ranges_[seen.image].push_back({{seen.x, seen.y}, static_cast<float>(range)});
    }
  }
  MeasurePathLengths(numbered);
}

std::uint32_t OpenModel::NumberOf(std::uint32_t image) const {
  return static_cast<std::uint32_t>(std::ranges::lower_bound(images_, image) - images_.begin());
}

std::pair<MatchedPair, MatchedPair> OpenModel::SplitMatches(std::size_t pair,
                                                            std::size_t count) const {
  const MatchedPair& all = graph_.pairs()[pair];
  MatchedPair followers{NumberOf(all.first), NumberOf(all.second)};
  MatchedPair strays = followers;
  for (const Match match : SampleUnguidedInliers(all, count)) {
    MatchedPair& part =
        IsStray(evidence_[pair].main_motion, CellsOf(graph_, all, match)) ? strays : followers;
    part.inliers.push_back(match);
    ++part.unguided_count;
  }
  return {std::move(followers), std::move(strays)};
}

// This is the algorithm of Floyd and Warshall.
void OpenModel::MeasurePathLengths(std::span<const ScenePair> pairs) {
  const Eigen::Index count = std::ssize(images_);
  path_lengths_.setConstant(count, count, std::numeric_limits<float>::max());
  for (const ScenePair& pair : pairs) {
    const auto [a, b] = std::pair(pair.matches.first, pair.matches.second);
    if (ranges_[a].empty() || ranges_[b].empty()) continue;
    path_lengths_(a, b) = path_lengths_(b, a) = (poses_[a].centre - poses_[b].centre).norm();
  }
  for (Eigen::Index via = 0; via < count; ++via) {
    for (Eigen::Index to = 0; to < count; ++to) {
      path_lengths_.col(to) = path_lengths_.col(to).array().min(path_lengths_.col(via).array() +
                                                                path_lengths_(via, to));
    }
  }
}

bool OpenModel::Covers(std::size_t pair) const {
  const MatchedPair& matches = graph_.pairs()[pair];
  return std::ranges::binary_search(images_, matches.first) &&
         std::ranges::binary_search(images_, matches.second);
}

bool OpenModel::CanJudge(std::size_t pair) const {
  const MatchedPair& matches = graph_.pairs()[pair];
  return Covers(pair) && !ranges_[NumberOf(matches.first)].empty() &&
         !ranges_[NumberOf(matches.second)].empty();
}

bool OpenModel::Contradicts(std::size_t pair) const {
  const auto [followers, strays] = SplitMatches(pair, kMatchesThatJudgePair);
  const std::size_t sample_size = followers.inliers.size() + strays.inliers.size();
  return CountPointsApart(strays) > kMaxShareOfFalseStrays * sample_size ||
         ContradictsFollowers(followers);
}

bool OpenModel::ContradictsMainMotion(std::size_t pair) const {
  return ContradictsFollowers(SplitMatches(pair, kMatchesThatJudgePair).first);
}

bool OpenModel::ContradictsFollowers(const MatchedPair& numbered) const {
  return 2 * CountPointsApart(numbered) > numbered.inliers.size() || IsRotationOff(numbered);
}

double OpenModel::RangeAt(std::uint32_t image, const Keypoint& keypoint) const {
  const Eigen::Vector2f pixel(keypoint.x, keypoint.y);
  return std::ranges::min(
             ranges_[image], {},
             [&](const RangeSample& sample) { return (sample.pixel - pixel).squaredNorm(); })
      .range;
}

// The epipolar constraint alone would pass a look-alike further along a straight walk.
std::size_t OpenModel::CountPointsApart(const MatchedPair& numbered) const {
  const std::uint32_t first = numbered.first;
  const std::uint32_t second = numbered.second;
  const View from = loaded_.scene.ViewOf(first);
  const View to = loaded_.scene.ViewOf(second);
  const Lens from_lens(*from.camera);
  const Lens to_lens(*to.camera);
  const double drift = kMaxDriftPerPathLength * path_lengths_(first, second);
  const auto is_apart = [&](Match match) {
    const Ray a = RayThrough(from_lens, poses_[first], from.keypoints[match.first]);
    const Ray b = RayThrough(to_lens, poses_[second], to.keypoints[match.second]);
    const double range_a = RangeAt(first, from.keypoints[match.first]);
    const double range_b = RangeAt(second, to.keypoints[match.second]);
    return b.DistanceTo(a.At(range_a)) > drift + kMaxMissPerRange * range_a &&
           a.DistanceTo(b.At(range_b)) > drift + kMaxMissPerRange * range_b;
  };
  return std::ranges::count_if(numbered.inliers, is_apart);
}

// The opposite sides of a small object are near each other, so only the rotation tells them apart.
bool OpenModel::IsRotationOff(const MatchedPair& numbered) const {
  const Eigen::Quaterniond expected(poses_[numbered.second].rotation *
                                    poses_[numbered.first].rotation.transpose());
  if (FitsExpectedRotation(loaded_.scene.ViewOf(numbered.first),
                           loaded_.scene.ViewOf(numbered.second), numbered.inliers, expected,
                           kMaxRotationDriftRadians, VerifyOptions())) {
    return false;
  }
  const std::optional<RelativePose> own = FitTwoViewModels(loaded_.scene, numbered).geometry.pose;
  return own && RotationOf(*own).angularDistance(expected) > kMaxRotationDriftRadians;
}

}  // namespace tiepoint
