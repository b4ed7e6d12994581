// Two feature sets are matched, and RANSAC fits an affine map to three matches at a time.

#include "pipeline/images/same_picture.h"

#include <Eigen/LU>
#include <algorithm>
#include <random>

#include "base/feature_types.h"
#include "matching/matcher.h"

namespace tiepoint {
namespace {

// Only this many features of each set are matched. Sets are stored with the strongest features
// first.
constexpr std::size_t kMaxFeaturesForSamePictureTest = 3000;
constexpr std::size_t kMinMatchesForSamePicture = 12;
constexpr double kMinAffineInlierShareForSamePicture = 0.7;
constexpr int kAffineRansacTrials = 100;
constexpr double kMinAffineInlierThresholdPx = 1;
constexpr double kAffineInlierThresholdPerLongSide = 1e-3;

void KeepStrongestDescriptors(Descriptors& descriptors) {
  descriptors.resize(std::min(descriptors.size(), kMaxFeaturesForSamePictureTest));
}

}  // namespace

bool AreFeaturesOfSamePicture(Features first, Features second, int long_side) {
  if (first.descriptors.type() != second.descriptors.type()) return false;
  KeepStrongestDescriptors(first.descriptors);
  KeepStrongestDescriptors(second.descriptors);
  const std::unique_ptr<Matcher> matcher = MakeMatcher({}, {});
  const auto first_set = matcher->Load(first.descriptors);
  const auto second_set = matcher->Load(second.descriptors);
  const Matches matches =
      matcher->Match(std::array{LoadedImagePair{first_set.get(), second_set.get()}}).front();
  if (matches.size() < kMinMatchesForSamePicture) return false;

  Eigen::Matrix3Xd from(3, matches.size());
  Eigen::Matrix2Xd to(2, matches.size());
  for (Eigen::Index i = 0; i < from.cols(); ++i) {
    const Keypoint& a = first.keypoints.at(matches[i].first);
    const Keypoint& b = second.keypoints.at(matches[i].second);
    from.col(i) << a.x, a.y, 1;
    to.col(i) << b.x, b.y;
  }
  const double max_error =
      std::max(kMinAffineInlierThresholdPx, kAffineInlierThresholdPerLongSide * long_side);
  std::minstd_rand random;
  for (int trial = 0; trial < kAffineRansacTrials; ++trial) {
    std::array<Eigen::Index, 3> sample{};
    for (Eigen::Index& index : sample) index = static_cast<Eigen::Index>(random() % matches.size());
    const Eigen::Matrix<double, 2, 3> affine =
        to(Eigen::indexing::all, sample) *
        Eigen::Matrix3d(from(Eigen::indexing::all, sample)).inverse();
    const auto inliers = ((affine * from - to).colwise().norm().array() < max_error).count();
    if (inliers >= kMinAffineInlierShareForSamePicture * matches.size()) return true;
  }
  return false;
}

}  // namespace tiepoint
