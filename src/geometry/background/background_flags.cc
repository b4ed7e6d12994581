// A keypoint is on the background if it recurs in most of the other photos, or if most of its
// neighbours do, since noise makes weak keypoints come and go.
//
// That misses the background which the object hides in most photos. Recurring in a few photos is
// enough to show it, but only in those where the object has turned: in a copy of the photo, after a
// whole turn or during a pause, the object's keypoints recur too.

#include "geometry/background/background_flags.h"

#include <bitset>
#include <numeric>

namespace tiepoint {
namespace {

constexpr double kMeanKeypointsPerBucket = 4;
// This many neighbours vote on a keypoint that does not recur itself.
constexpr std::size_t kNeighboursVotingOnBackground = 8;
// Another photo shows the object unturned if this share of the keypoints off the background recur.
constexpr double kMinRecurringShareOfUnturnedObject = 0.25;
// A keypoint recurs in one photo by chance now and then, but hardly in this many.
constexpr std::size_t kMinRecurrencesBeyondChance = 3;

using OtherPhotoSet = std::bitset<kMaxPhotosComparedForBackground>;

std::vector<std::uint8_t> WithKeypointsAmongFlagged(const SteadiedKeypoints& photo,
                                                    const std::vector<std::uint8_t>& flags) {
  std::vector<std::uint8_t> grown = flags;
  for (std::size_t i = 0; i < flags.size(); ++i) {
    if (flags[i] != 0) continue;
    const std::vector<std::uint32_t> neighbours =
        photo.NearestTo(photo.points()[i], kNeighboursVotingOnBackground);
    const auto votes = std::ranges::count_if(neighbours, [&](auto j) { return flags[j] != 0; });
    grown[i] = 2 * votes > std::ssize(neighbours) ? 1 : 0;
  }
  return grown;
}

OtherPhotoSet PhotosWithTurnedObject(std::span<const OtherPhotoSet> recurrences,
                                     std::span<const std::uint8_t> is_on_background) {
  const auto on_object = std::ranges::count(is_on_background, 0);
  OtherPhotoSet turned;
  for (std::size_t other = 0; other < turned.size(); ++other) {
    int recurring = 0;
    for (std::size_t i = 0; i < recurrences.size(); ++i)
      recurring += is_on_background[i] == 0 && recurrences[i][other] ? 1 : 0;
    turned[other] = recurring < kMinRecurringShareOfUnturnedObject * on_object;
  }
  return turned;
}

}  // namespace

SteadiedKeypoints::SteadiedKeypoints(const View& view, const TripodJitter& jitter)
    : points_(view.keypoints.begin(), view.keypoints.end()),
      pixel_size_(view.pixel_size),
      bucket_side_px_(static_cast<float>(
          std::sqrt(kMeanKeypointsPerBucket * view.camera->width * view.camera->height /
                    static_cast<double>(points_.size() + 1)))),
      bucket_counts_{static_cast<int>(view.camera->width / bucket_side_px_) + 1,
                     static_cast<int>(view.camera->height / bucket_side_px_) + 1},
      indices_(points_.size()),
      bucket_starts_(bucket_counts_[0] * bucket_counts_[1] + 1) {
  std::vector<int> buckets;
  buckets.reserve(points_.size());
  for (Keypoint& point : points_) {
    const Eigen::Vector2f steadied = jitter.ToFirstPhoto(point);
    point.x = steadied.x();
    point.y = steadied.y();
    buckets.push_back(BucketAlong(point.y, 1) * bucket_counts_[0] + BucketAlong(point.x, 0));
    ++bucket_starts_[buckets.back()];
  }
  // This is a counting sort. Each entry holds its bucket's end until the bucket has been filled.
  std::inclusive_scan(bucket_starts_.begin(), bucket_starts_.end(), bucket_starts_.begin());
  for (std::uint32_t i = 0; i < points_.size(); ++i) indices_[--bucket_starts_[buckets[i]]] = i;
}

int SteadiedKeypoints::BucketAlong(float position, int axis) const {
  return FloorWithin(position / bucket_side_px_, bucket_counts_[axis] - 1);
}

// Calls `visit` with the index and the squared distance of each keypoint within the radius.
template <class Visit>
void SteadiedKeypoints::ForEachNear(const Keypoint& point, float radius_px,
                                    const Visit& visit) const {
  const int left = BucketAlong(point.x - radius_px, 0);
  const int right = BucketAlong(point.x + radius_px, 0);
  const int bottom = BucketAlong(point.y + radius_px, 1);
  for (int row = BucketAlong(point.y - radius_px, 1); row <= bottom; ++row) {
    const std::uint32_t end = bucket_starts_[row * bucket_counts_[0] + right + 1];
    for (std::uint32_t i = bucket_starts_[row * bucket_counts_[0] + left]; i < end; ++i) {
      const float squared =
          (PixelOfKeypoint(points_[indices_[i]]) - PixelOfKeypoint(point)).squaredNorm();
      if (squared < radius_px * radius_px) visit(indices_[i], squared);
    }
  }
}

bool SteadiedKeypoints::Has(const Keypoint& point) const {
  bool is_found = false;
  ForEachNear(point, RecurrenceTolerancePx(point, pixel_size_), [&](std::uint32_t index, float) {
    is_found = is_found || HaveSameScaleAndAngle(point, points_[index]);
  });
  return is_found;
}

std::vector<std::uint32_t> SteadiedKeypoints::NearestTo(const Keypoint& point,
                                                        std::size_t count) const {
  std::vector<std::pair<float, std::uint32_t>> near;
  ForEachNear(point, bucket_side_px_, [&](std::uint32_t index, float squared_distance) {
    if (squared_distance > 0) near.emplace_back(squared_distance, index);
  });
  std::vector<std::uint32_t> nearest(std::min(count, near.size()));
  std::ranges::partial_sort(near, near.begin() + std::ssize(nearest));
  for (std::size_t i = 0; i < nearest.size(); ++i) nearest[i] = near[i].second;
  return nearest;
}

std::vector<std::uint8_t> FlagBackgroundKeypoints(
    const SteadiedKeypoints& photo, std::span<const SteadiedKeypoints* const> others) {
  const std::span<const Keypoint> points = photo.points();
  std::vector<OtherPhotoSet> recurrences(points.size());
  std::vector<std::uint8_t> flags(points.size());
  for (std::size_t i = 0; i < points.size(); ++i) {
    for (std::size_t other = 0; other < others.size(); ++other)
      recurrences[i][other] = others[other]->Has(points[i]);
    flags[i] = 2 * recurrences[i].count() > others.size() ? 1 : 0;
  }
  const OtherPhotoSet turned =
      PhotosWithTurnedObject(recurrences, WithKeypointsAmongFlagged(photo, flags));
  for (std::size_t i = 0; i < points.size(); ++i) {
    if ((recurrences[i] & turned).count() >= kMinRecurrencesBeyondChance) flags[i] = 1;
  }
  return WithKeypointsAmongFlagged(photo, flags);
}

}  // namespace tiepoint
